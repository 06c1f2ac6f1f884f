#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "check/packages/releases.h"
#include "core/format/file_names.h"
#include "environment/model/gpu_packages.h"

typedef struct checking {
    symcheck_report *report;
    sc_arena *arena;
    const sc_target *target;
    sc_map selected; /* by name */
} checking;

/* Some JITs' wheels are meant to be laid over each other; the doctor checks those file by file. */
static bool are_parts_of_one_jit(const sc_target *target, const sc_package *a, const sc_package *b)
{
    SC_EACH (profile, target->profiles)
        if ((*profile)->one_release && sc_glob_any((*profile)->packages, a->name) &&
            sc_glob_any((*profile)->packages, b->name))
            return true;
    return false;
}

typedef struct overlap {
    const sc_package *last, *overwritten;
    sc_strings native, other;
} overlap;

/* Builds of one project are named alike, and a further word stands for more: onnxruntime-gpu has all of
 * onnxruntime, and opencv-contrib-python all of opencv-python. */
static bool has_all_of(sc_arena *arena, const sc_package *package, const sc_package *other)
{
    sc_strings own = sc_words(arena, package->name, "-"), words = sc_words(arena, other->name, "-");
    SC_EACH (word, words)
        if (!sc_contains(own, *word) && !sc_equal(*word, "headless"))
            return false;
    return own.count && words.count && sc_equal(own.at[0], words.at[0]) &&
           !sc_starts(package->name, "nvidia-");
}

static void report_overlap(const checking *job, const overlap *pair)
{
    const sc_package *last = pair->last, *overwritten = pair->overwritten;
    bool is_of_jit = are_parts_of_one_jit(job->target, last, overwritten);
    /* A JIT's flavour is meant to be laid over its base, and an installer may write them the other way round.
     */
    if (is_of_jit && pair->native.count && sc_glob("*-cu1[0-9]", overwritten->name) &&
        sc_ends(last->name, "-base"))
        sc_report_add(job->report, &sc_cause_flavour_overwritten, SC_MAY_FAIL, overwritten->name,
                      SC_FACTS({"package", overwritten->name}, {"package_version", overwritten->version},
                               {"other_package", last->name}, {"paths", .list = pair->native},
                               {"command", sc_restore_command(job->arena, overwritten)}));
    if (is_of_jit ||
        !(sc_map_get(&job->selected, last->name) || sc_map_get(&job->selected, overwritten->name)))
        return;
    /* Of two rivals, the one to keep is the one that has all of the other, or else that something requires.
     */
    bool is_whole = has_all_of(job->arena, last, overwritten),
         has_lost = !is_whole && has_all_of(job->arena, overwritten, last);
    bool keep_winner = is_whole || (!has_lost && last->required_by.count && !overwritten->required_by.count);
    const sc_package *kept = keep_winner ? last : overwritten, *removed = keep_winner ? overwritten : last;
    /* Without the lesser build, whatever requires that by name would fail `pip check`. */
    bool both_stay = (is_whole || has_lost) && removed->required_by.count;
    const char *command = pair->native.count && !both_stay
                              ? sc_overwrite_fix(job->arena, removed, kept)
                              : sc_restore_command(job->arena, pair->native.count ? kept : overwritten);
    bool does_harm = pair->native.count && !(is_whole && both_stay);
    sc_effect effect = is_whole ? SC_MAY_FAIL : SC_FAILS;
    sc_finding *finding = sc_report_add(
        job->report, does_harm ? &sc_cause_overwritten_by_package : &sc_cause_paths_shared_by_packages,
        does_harm ? effect : SC_HARMLESS, overwritten->name,
        SC_FACTS({"package", overwritten->name}, {"package_version", overwritten->version},
                 {"other_package", last->name}, {"other_version", last->version},
                 {"paths", .list = pair->native.count ? pair->native : pair->other}, {"command", command},
                 {"whole", is_whole && pair->native.count ? last->name : NULL}));
    finding->culprit = last->name;
    finding->yields = true;
}

/* A program has no suffix to tell it by. */
static bool is_native(sc_arena *arena, const sc_owner *owner)
{
    sc_place place = sc_place_of_row(arena, owner->package, owner->row);
    return sc_is_library_name(place.path) ||
           (!sc_is_named_as_data(place.path) && sc_open(arena, place.tree, place.path)->is.dso);
}

static void check_shared_paths(const checking *job, const sc_catalog *catalog)
{
    sc_arena *arena = job->arena;
    sc_map overlaps = {0};
    SC_EACH (path, catalog->overwritten) {
        const sc_owner *owners = sc_map_get(&catalog->owners, *path), *last = sc_owner_on_disk(arena, owners);
        for (const sc_owner *overwritten = owners; last && overwritten; overwritten = overwritten->next) {
            if (sc_equal(overwritten->row->digest, last->row->digest))
                continue;
            const char *key = sc_format(arena, "%s %s", last->package->name, overwritten->package->name);
            sc_map_add(arena, &overlaps, key,
                       sc_copy(arena, &(overlap){last->package, overwritten->package}, sizeof(overlap)));
            overlap *pair = sc_map_get(&overlaps, key);
            sc_strings *paths = is_native(arena, last) ? &pair->native : &pair->other;
            SC_PUSH(arena, *paths, *path);
        }
    }
    sc_strings keys = sc_map_keys(arena, &overlaps);
    SC_EACH (key, keys)
        report_overlap(job, sc_map_get(&overlaps, *key));
}

/* By DT_NEEDED; or by dlopen, for which it holds the library's name, often without "lib" and ".so". */
static bool loads(sc_arena *arena, const sc_file *file, const char *library, bool may_open_it)
{
    const char *bare = sc_library_stem(arena, library) + strlen("lib");
    return file->is.dso && (sc_contains(file->is.dso->needed, library) ||
                            (may_open_it && strlen(bare) > 3 && sc_file_holds(arena, file, bare)));
}

static const char *library_loaded(sc_arena *arena, const sc_package *package, const sc_package *other,
                                  bool may_open_it)
{
    sc_strings libraries = {0};
    SC_EACH (row, other->files)
        if (sc_starts(sc_basename(row->path), "lib") && sc_is_library_name(row->path))
            SC_PUSH(arena, libraries, sc_basename(row->path));
    SC_EACH (library, libraries)
        SC_EACH (row, package->files) {
            sc_place place =
                sc_is_library_name(row->path) ? sc_place_of_row(arena, package, row) : (sc_place){0};
            if (place.path && loads(arena, sc_open(arena, place.tree, place.path), *library, may_open_it))
                return *library;
        }
    return NULL;
}

static bool is_exact(const sc_requirement *requirement)
{
    return sc_starts(requirement->specifier, "==") && !strchr(requirement->specifier, ',');
}

/* A package and its other half, as jax and jaxlib; or two GPU packages of which one pins the other, as torch
 * and its Triton. CUDA's own libraries keep their interface within a major version, and people upgrade them
 * on purpose. */
static bool are_of_one_release(const checking *job, const sc_package *package,
                               const sc_requirement *requirement, const sc_package *other)
{
    bool is_half = sc_starts(other->name, package->name) || sc_starts(package->name, other->name);
    bool is_jit = sc_profile_of(job->target, other);
    if (are_parts_of_one_jit(job->target, package, other) ||
        !(is_exact(requirement) || (is_half && is_jit)) || (!requirement->active && (!is_half || is_jit)) ||
        (!is_jit && (sc_starts(other->name, "nvidia-") || sc_starts(other->name, "cuda-"))))
        return false;
    bool uses_gpu = sc_package_uses_gpu(job->arena, job->target, package);
    if (is_jit || (is_half && uses_gpu))
        return !sc_starts(package->name, "cuda-toolkit");
    return (uses_gpu || is_half) && sc_package_uses_gpu(job->arena, job->target, other);
}

static void report_pin(const checking *job, const sc_package *package, const sc_package *other,
                       const char *text)
{
    sc_arena *arena = job->arena;
    const char *companion = sc_companion_for(arena, package, other);
    sc_finding *finding = sc_report_add(
        job->report, &sc_cause_pinned_part_differs, SC_FAILS, package->name,
        SC_FACTS({"package", package->name}, {"package_version", package->version},
                 {"other_package", other->name}, {"other_version", other->version}, {"requirement", text},
                 {"packages", .list = sc_list_of(arena, package->name)},
                 {"command",
                  sc_install_command(arena, package, sc_list_of(arena, companion ? companion : text))}));
    finding->origin = other->name;
    finding->culprit = other->name;
    finding->yields = true;
}

static void check_requirements(const checking *job, const sc_package *package)
{
    sc_arena *arena = job->arena;
    bool is_selected = sc_map_get(&job->selected, package->name);
    SC_EACH (requirement, package->requirements) {
        const sc_package *other =
            *requirement->specifier && (is_selected || sc_map_get(&job->selected, requirement->name))
                ? sc_installed(package->catalog, requirement->name)
                : NULL;
        sc_version_fit fit =
            other ? sc_version_against(arena, other->version, requirement->specifier) : SC_VERSION_FITS;
        if (fit == SC_VERSION_FITS || sc_unmet_requirement(arena, package, other) != requirement)
            continue;
        /* A library keeps its SONAME as long as it serves what was built against an earlier release, so one
         * that is newer than asked for, and has every symbol, often works. */
        bool too_old = fit == SC_VERSION_TOO_OLD;
        const char *library = is_selected ? library_loaded(arena, package, other, too_old) : NULL,
                   *text = sc_format(arena, "%s%s", requirement->name, requirement->specifier);
        if (!(library && too_old) && are_of_one_release(job, package, requirement, other)) {
            report_pin(job, package, other, text);
            continue;
        }
        if (!library || (!too_old && !requirement->active))
            continue;
        /* An extra that nothing asks for only shows what was tested. But cuDNN refuses a user that is newer.
         */
        bool was_only_tested =
            !requirement->active && sc_starts(other->name, "nvidia-") && !strstr(other->name, "cudnn");
        sc_finding *finding = sc_report_add(
            job->report, &sc_cause_requirement_not_met, too_old && !was_only_tested ? SC_FAILS : SC_MAY_FAIL,
            package->name,
            SC_FACTS({"package", package->name}, {"package_version", package->version},
                     {"other_package", other->name}, {"other_version", other->version}, {"requirement", text},
                     {"library", library}, {"_too_old", too_old ? "" : NULL},
                     {"packages", .list = sc_list_of(arena, package->name)},
                     {"command", sc_install_command(arena, package, sc_list_of(arena, text))}));
        finding->origin = was_only_tested ? package->name : text;
        finding->culprit = other->name;
        finding->yields = true;
    }
}

void sc_check_contradictions(symcheck_report *report, const sc_target *target, const sc_catalog *catalog,
                             sc_package_list selected)
{
    checking job = {report, report->arena, target};
    SC_EACH (package, selected)
        sc_map_add(job.arena, &job.selected, (*package)->name, *package);
    check_shared_paths(&job, catalog);
    SC_EACH (package, catalog->packages)
        if (sc_installed(catalog, package->name) == package)
            check_requirements(&job, package);
}
