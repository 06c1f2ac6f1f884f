#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "check/packages/releases.h"
#include "core/format/file_names.h"
#include "core/knowledge/packages.h"

typedef struct checking {
    symcheck_report *report;
    sc_arena *arena;
    const sc_target *target;
    sc_map selected; /* the owners of the selected files, by name */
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

static void report_overlap(const checking *job, const overlap *pair)
{
    const sc_package *last = pair->last, *overwritten = pair->overwritten;
    bool is_whole = sc_is_fuller_build(last->name, overwritten->name),
         has_lost = !is_whole && sc_is_fuller_build(overwritten->name, last->name);
    const sc_fact *facts = SC_FACTS(
        SC_PACKAGE_FACTS(overwritten), SC_OTHER_PACKAGE_FACTS(last),
        {"paths", .list = pair->native.count ? pair->native : pair->other},
        {"whole", is_whole && pair->native.count ? last->name : NULL},
        {"command", sc_restore_command(job->arena, is_whole && pair->native.count ? last : overwritten)});
    /* A JIT's flavour is meant to be laid over its base, and an installer may write them the other way round.
     */
    if (are_parts_of_one_jit(job->target, last, overwritten)) {
        if (has_lost && pair->native.count)
            sc_report_add(job->report, &sc_cause_flavour_overwritten, SC_MAY_FAIL, overwritten->name, facts);
        return;
    }
    if (!sc_map_get(&job->selected, last->name) && !sc_map_get(&job->selected, overwritten->name))
        return;
    /* The one to keep is the fuller build, or else the one that something requires. */
    bool keeps_last = is_whole || (!has_lost && last->required_by.count && !overwritten->required_by.count);
    const sc_package *kept = keeps_last ? last : overwritten, *removed = keeps_last ? overwritten : last;
    /* Without the lesser build, whatever requires that by name would fail `pip check`. */
    bool both_stay = (is_whole || has_lost) && removed->required_by.count;
    bool is_harmless = !pair->native.count || (is_whole && both_stay);
    sc_effect effect = is_whole ? SC_MAY_FAIL : SC_FAILS;
    sc_finding *finding = sc_report_add(
        job->report, is_harmless ? &sc_cause_paths_shared_by_packages : &sc_cause_overwritten_by_package,
        is_harmless ? SC_HARMLESS : effect, overwritten->name, facts);
    if (pair->native.count && !both_stay)
        sc_add_facts(finding, SC_FACTS({"command", sc_overwrite_fix(job->arena, removed, kept)}));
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
            overlap *pair = SC_MAP_ENTRY(
                arena, &overlaps, sc_format(arena, "%s %s", last->package->name, overwritten->package->name),
                overlap);
            *pair = (overlap){last->package, overwritten->package, pair->native, pair->other};
            sc_strings *paths = is_native(arena, last) ? &pair->native : &pair->other;
            SC_PUSH(arena, *paths, *path);
        }
    }
    SC_EACH (key, sc_map_keys(arena, &overlaps))
        report_overlap(job, sc_map_get(&overlaps, *key));
}

/* The other's library that the package has in a DT_NEEDED. With a guess, one whose name it holds for dlopen,
 * often without "lib" and ".so". NULL for none. */
static const char *library_loaded(sc_arena *arena, const sc_package *package, const sc_package *other,
                                  sc_evidence by)
{
    enum { SHORTEST_NAME = 4 };
    SC_EACH (theirs, other->files) {
        const char *library = sc_basename(theirs->path);
        if (!sc_starts(library, "lib") || !sc_is_library_name(library))
            continue;
        const char *bare = sc_library_stem(arena, library) + strlen("lib");
        SC_EACH (row, package->files) {
            if (!sc_is_library_name(row->path))
                continue;
            const sc_file *file = sc_open(arena, package->tree, sc_place_of_row(arena, package, row).path);
            if (file->is.dso &&
                (by == SC_READ ? sc_contains(file->is.dso->needed, library)
                               : strlen(bare) >= SHORTEST_NAME && sc_file_holds(arena, file, bare)))
                return library;
        }
    }
    return NULL;
}

static bool is_exact(const sc_requirement *requirement)
{
    return sc_starts(requirement->specifier, "==") && !strchr(requirement->specifier, ',');
}

/* A JIT that another package pins, as torch does its Triton; or two GPU packages of which one pins the other.
 * `is_half` says that their names make them one package in two halves, as jax and jaxlib. */
static bool are_of_one_release(const checking *job, const sc_package *package,
                               const sc_requirement *requirement, const sc_package *other, bool is_half)
{
    if (are_parts_of_one_jit(job->target, package, other) || sc_package_is(package->name, SC_VENDOR_BUNDLE))
        return false;
    if (sc_profile_of(job->target, other))
        return requirement->active && (is_exact(requirement) || is_half);
    /* A vendor's libraries keep their interface within a major version, and people upgrade them on purpose.
     */
    if (!is_exact(requirement) || sc_package_is(other->name, SC_VENDOR))
        return false;
    return (is_half || (requirement->active && sc_package_uses_gpu(job->arena, job->target, package))) &&
           sc_package_uses_gpu(job->arena, job->target, other);
}

static sc_finding *report_unmet(const checking *job, const sc_cause *cause, const sc_package *package,
                                const sc_package *other, const char *requirement, const char *wanted)
{
    sc_arena *arena = job->arena;
    sc_finding *finding = sc_report_add(
        job->report, cause, SC_FAILS, package->name,
        SC_FACTS(SC_PACKAGE_FACTS(package), SC_OTHER_PACKAGE_FACTS(other), {"requirement", requirement},
                 {"packages", .list = sc_list_of(arena, package->name)},
                 {"command",
                  sc_install_command(arena, package, sc_list_of(arena, wanted ? wanted : requirement))}));
    finding->origin = finding->culprit = other->name;
    finding->yields = true;
    return finding;
}

static void check_requirement(const checking *job, const sc_package *package,
                              const sc_requirement *requirement)
{
    sc_arena *arena = job->arena;
    bool is_selected = sc_map_get(&job->selected, package->name);
    const sc_package *other = sc_installed(package->catalog, requirement->name);
    if (!other || !*requirement->specifier || !(is_selected || sc_map_get(&job->selected, other->name)) ||
        sc_unmet_requirement(arena, package, other) != requirement)
        return;
    /* A library keeps its SONAME as long as it serves what was built against an earlier release, so one
     * that is newer than asked for, and has every symbol, often works. */
    bool too_old = sc_version_against(arena, other->version, requirement->specifier) == SC_VERSION_TOO_OLD;
    const char *text = sc_requirement_text(arena, requirement),
               *needed = is_selected ? library_loaded(arena, package, other, SC_READ) : NULL;
    const char *library =
        !needed && is_selected && too_old ? library_loaded(arena, package, other, SC_GUESSED) : needed;
    bool is_half = sc_starts(other->name, package->name) || sc_starts(package->name, other->name);
    if (!(library && too_old) && are_of_one_release(job, package, requirement, other, is_half)) {
        report_unmet(job, &sc_cause_pinned_part_differs, package, other, text,
                     sc_companion_for(arena, package, other))
            ->evidence = are_of_one_release(job, package, requirement, other, false) ? SC_READ : SC_GUESSED;
    } else if (library && (too_old || requirement->active)) {
        /* An extra that nothing asks for only shows what was tested. */
        bool was_only_tested = !requirement->active && sc_package_is(other->name, SC_VENDOR_LIBRARY) &&
                               !sc_package_is(other->name, SC_STRICT_LIBRARY);
        sc_finding *finding = report_unmet(job, &sc_cause_requirement_not_met, package, other, text, NULL);
        sc_add_facts(finding, SC_FACTS({"library", library}, {"_too_old", too_old ? "" : NULL}));
        finding->effect = too_old && !was_only_tested ? SC_FAILS : SC_MAY_FAIL;
        finding->evidence = needed ? SC_READ : SC_GUESSED;
        finding->origin = was_only_tested ? package->name : text;
    }
}

void sc_check_package_pairs(symcheck_report *report, const sc_model *model,
                            const sc_selected_environment *selected)
{
    sc_arena *arena = report->arena;
    checking job = {report, arena, model->target};
    SC_EACH (file, model->files) {
        const sc_item *item = file->item;
        if (file->environment != selected->is || !file->file || item->is_named || !item->site.tree)
            continue;
        for (const sc_owner *owner = sc_owners_of(arena, job.target->catalogs, item->place, item->site.path);
             owner; owner = owner->next)
            if (owner->package->manager == SC_PIP)
                sc_map_add(arena, &job.selected, owner->package->name, owner);
    }
    for (size_t i = 0; job.selected.count && i < selected->is->sites.count; i++) {
        const sc_catalog *catalog = sc_catalog_of(model, selected->is->sites.at[i]);
        check_shared_paths(&job, catalog);
        SC_EACH (package, catalog->packages)
            if (sc_installed(catalog, package->name) == package)
                SC_EACH (requirement, package->requirements)
                    check_requirement(&job, package, requirement);
    }
}
