#include "check/rules/floors.h"

#include "check/diagnose/diagnosers.h"
#include "check/diagnose/fixes.h"
#include "check/target/environment.h"
#include "check/target/runtimes.h"
#include "core/format/file_names.h"
#include "core/resolve/resolve.h"
#include "gpu/judge.h"
#include "gpu/versions.h"

static bool names_library(const sc_value *floor, const char *path)
{
    const char *pattern = sc_get_text(floor, "library");
    return pattern && sc_glob(pattern, sc_basename(path));
}

static bool holds_mark(sc_arena *arena, const sc_target *target, const char *path, const sc_file *file,
                       const char *mark)
{
    const char *key = sc_format(arena, "%s %s\n%s", sc_address_key(arena, file), path, mark),
               *known = sc_recall(target, key);
    return *(known ? known : sc_remember(arena, target, key, sc_file_holds(arena, file, mark) ? mark : ""));
}

const sc_value *sc_floor_of(sc_arena *arena, const sc_target *target, const char *path, const sc_file *file)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors) {
            const char *mark = sc_get_text(floor->value, "contains");
            if (names_library(floor->value, path) &&
                (!mark || sc_flavour_of(path) == sc_cuda_parse(sc_get_text(floor->value, "cuda")) / 1000 ||
                 holds_mark(arena, target, path, file, mark)))
                return floor->value;
        }
    return NULL;
}

static bool is_below(const sc_driver *driver, const sc_value *floor)
{
    const char *least = sc_get_text(floor, "driver");
    if (least && driver->version && strchr(driver->version, '.'))
        return sc_version_compare(driver->version, least) < 0;
    return floor && sc_driver_is_below(driver, sc_cuda_parse(sc_get_text(floor, "cuda")));
}

static sc_finding *report_floor(symcheck_report *report, const sc_driver *driver, const char *subject,
                                const sc_value *floor)
{
    sc_arena *arena = report->arena;
    const char *cuda = sc_get_text(floor, "cuda"), *least = sc_get_text(floor, "driver");
    const char *wanted = least ? sc_format(arena, "driver %s or later (CUDA %s)", least, cuda)
                               : sc_driver_for(arena, sc_cuda_parse(cuda));
    bool fails = sc_get_number(floor, "fails");
    sc_finding *finding = sc_report_add(
        report, fails ? &sc_cause_below_known_driver_floor : &sc_cause_below_documented_driver_floor,
        fails ? SC_FAILS : SC_MAY_FAIL, subject,
        SC_FACTS({"driver_needed", wanted}, {"driver", sc_driver_name(arena, driver)},
                 {"source", sc_get_text(floor, "source")}, {"instead", sc_get_text(floor, "instead")}));
    finding->needs_cuda = sc_cuda_parse(cuda);
    /* Where whole packages are built for that CUDA, theirs is the finding to show. */
    finding->yields = finding->needs_cuda % 1000 == 0;
    finding->culprit = finding->yields ? sc_format(arena, "CUDA %u", finding->needs_cuda / 1000) : NULL;
    /* Floors with one way out are one fault. */
    finding->origin = sc_get(floor, "instead") ? sc_get_text(floor, "instead") : subject;
    return finding;
}

static void offer_other_flavour(sc_diagnosis *diagnosis, const char *path, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_setup *setup = diagnosis->setup;
    const sc_target *target = setup->target;
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            sc_choice choice = sc_is_file_of(runtime, path)
                                   ? sc_find_runtime(arena, target, runtime, sc_setup_sites(arena, setup))
                                   : (sc_choice){0};
            SC_EACH (other, choice.paths) {
                const sc_value *floor =
                    sc_floor_of(arena, target, *other, sc_open(arena, target->tree, *other));
                if (is_below(&target->driver, floor) && sc_get_number(floor, "fails"))
                    continue;
                sc_fix fix =
                    sc_fix_search_path(diagnosis, (sc_places){&(sc_place){target->tree, *other}, 1, 1},
                                       (*profile)->variable, SC_KEEP_IDLE, (sc_strings){0});
                if (!fix.text)
                    continue;
                fix.text = "install {driver_needed}, or [[use the {flavour} flavour: ]][[export "
                           "{fix_variable}={fix_paths:path}||use the search path {--libs} {fix_paths:path}]]";
                sc_set_fix(finding, fix);
                sc_add_facts(finding,
                             SC_FACTS({"flavour", sc_flavour_of(*other)
                                                      ? sc_format(arena, "cu%u", sc_flavour_of(*other))
                                                      : NULL}));
                return;
            }
        }
}

typedef struct floor_search {
    sc_diagnosis *diagnosis;
    const sc_driver *oldest;
    sc_map seen;
    sc_floors found;
} floor_search;

static void find_known_floor(floor_search *search, const sc_library *library)
{
    sc_arena *arena = search->diagnosis->arena;
    const sc_target *target = search->diagnosis->target;
    /* Telling flavours apart reads the whole file, so it waits for a floor that the driver is below. */
    bool in_doubt = false;
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors)
            in_doubt |=
                names_library(floor->value, library->place.path) && is_below(search->oldest, floor->value);
    const sc_value *row = in_doubt ? sc_floor_of(arena, target, library->place.path, library->file) : NULL;
    if (row)
        SC_PUSH(arena, search->found, {library->place.path, .row = row});
}

/* The number in libcudart's SONAME is its CUDA version, also in a copy that a wheel has renamed. */
static void find_cudart(floor_search *search, const sc_library *library, const sc_library *root)
{
    sc_arena *arena = search->diagnosis->arena;
    const char *soname = library->dso->soname, *number = soname ? strstr(soname, ".so.") : NULL;
    const char *file = sc_basename(library->place.path);
    /* On Windows it is cudart64_12.dll, or cudart64_110.dll. */
    if (sc_glob("cudart64_[1-9][0-9]*.dll", file))
        number = sc_dup_n(arena, file + strlen("cudart64_"), 2);
    else if (number && sc_starts(soname, "libcudart") &&
             sc_equal(sc_library_stem(arena, soname), "libcudart"))
        number += strlen(".so.");
    else
        return;
    unsigned cuda = sc_cuda_parse(number) / 1000 * 1000;
    if (sc_driver_is_below(search->oldest, cuda))
        SC_PUSH(arena, search->found,
                {sc_name_of_library(search->diagnosis, root), .cudart = cuda,
                 .library = library == root ? NULL : sc_tidy_path(arena, library->place)});
}

/* NVRTC makes cubins too, and nvJitLink makes them of PTX. What asks for neither leaves its PTX to the
 * driver. */
static bool hands_ptx_to_driver(const sc_dso *dso)
{
    bool takes_ptx = false, loads = false;
    for (size_t i = 1; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.section != SHN_UNDEF)
            continue;
        if (sc_equal(symbol.name, "nvrtcGetCUBIN") || strstr(symbol.name, "nvJitLink"))
            return false;
        takes_ptx |= sc_equal(symbol.name, "nvrtcGetPTX");
        loads |= sc_starts(symbol.name, "cuModuleLoad") || sc_starts(symbol.name, "cuLinkAdd");
    }
    return takes_ptx && loads;
}

/* NVRTC's release shows in the name of the library that lies beside it. */
static void find_nvrtc(floor_search *search, const sc_library *library, const sc_library *root)
{
    sc_arena *arena = search->diagnosis->arena;
    const char *soname = library->dso->soname;
    if (!soname || !sc_starts(soname, "libnvrtc.so") || !hands_ptx_to_driver(root->dso))
        return;
    sc_strings beside = sc_expand(arena, library->place.tree, sc_dirname(arena, library->place.path),
                                  "libnvrtc-builtins.so.*.*");
    unsigned cuda =
        beside.count ? sc_cuda_parse(strstr(sc_basename(beside.at[0]), ".so.") + strlen(".so.")) : 0;
    if (sc_driver_is_below(search->oldest, cuda))
        SC_PUSH(arena, search->found,
                {sc_name_of_library(search->diagnosis, root), .nvrtc = cuda,
                 .library = sc_tidy_path(arena, library->place)});
}

/* A stated driver has no libcuda to look in, so the release of each function decides. */
static void find_functions(floor_search *search, const char *subject, sc_strings needs)
{
    sc_arena *arena = search->diagnosis->arena;
    const sc_resolution *resolution = search->diagnosis->resolution;
    sc_floor floor = {subject, .is_lazy = resolution->search->loader.lazy};
    SC_EACH (name, needs) {
        unsigned cuda = sc_cuda_of_function(*name);
        if (sc_driver_is_below(search->oldest, cuda) && !sc_map_get(&resolution->failures, *name))
            SC_PUSH(arena, floor.functions, {*name, cuda});
    }
    if (floor.functions.count)
        SC_PUSH(arena, search->found, floor);
}

static void search_opening(floor_search *search, const sc_opening *opening)
{
    sc_arena *arena = search->diagnosis->arena;
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        if (!sc_map_add(arena, &search->seen, library->place.path, library))
            continue;
        find_known_floor(search, library);
        find_cudart(search, library, opening->root);
        find_nvrtc(search, library, opening->root);
        if (!search->oldest->stated || !sc_contains(library->dso->needed, SC_LIBCUDA))
            continue;
        sc_strings needs = {0};
        for (size_t i = 1; i < library->dso->needs_end; i++) {
            sc_symbol symbol = sc_symbol_at(&library->dso->symbols, i);
            if (symbol.section == SHN_UNDEF && symbol.bind != STB_WEAK)
                SC_PUSH(arena, needs, symbol.name);
        }
        find_functions(search, sc_tidy_path(arena, library->place), needs);
    }
}

sc_floors sc_find_floors(sc_diagnosis *diagnosis, const sc_driver *oldest)
{
    const sc_resolution *resolution = diagnosis->resolution;
    floor_search search = {diagnosis, oldest};
    if (!oldest->cuda)
        return search.found;
    SC_EACH (source, resolution->sources)
        if ((*source)->opening &&
            ((*source)->bound || !(*source)->opening->usable || !resolution->modules.count))
            search_opening(&search, (*source)->opening);
    for (size_t i = 0; i < resolution->modules.count; i++)
        if (resolution->outcomes[i].opening)
            search_opening(&search, resolution->outcomes[i].opening);
    SC_EACH (unit, resolution->units) {
        sc_strings needs = {0};
        SC_EACH (need, (*unit)->object->needs)
            if (oldest->stated && !need->weak && !sc_defining_unit(resolution, need->name))
                SC_PUSH(diagnosis->arena, needs, need->name);
        find_functions(&search, (*unit)->object->name, needs);
    }
    return search.found;
}

sc_floors sc_keep_floors(sc_arena *keep, sc_floors floors)
{
    sc_floors kept = {0};
    SC_EACH (floor, floors) {
        sc_floor copy = {sc_dup(keep, floor->subject),
                         floor->row,
                         floor->cudart,
                         floor->nvrtc,
                         sc_dup(keep, floor->library),
                         .is_lazy = floor->is_lazy};
        SC_EACH (function, floor->functions)
            SC_PUSH(keep, copy.functions, {sc_dup(keep, function->name), function->cuda});
        SC_PUSH(keep, kept, copy);
    }
    return kept;
}

static void report_nvrtc(symcheck_report *report, const sc_driver *driver, const sc_floor *floor)
{
    sc_arena *arena = report->arena;
    sc_finding *finding =
        sc_report_add(report, &sc_cause_nvrtc_writes_newer_ptx, SC_FAILS, floor->subject,
                      SC_FACTS({"library", floor->library}, {"cuda", sc_cuda_name(arena, floor->nvrtc)},
                               {"driver", sc_driver_name(arena, driver)},
                               {"driver_cuda", sc_cuda_name(arena, driver->cuda)},
                               {"driver_needed", sc_driver_for(arena, floor->nvrtc)}));
    finding->needs_cuda = floor->nvrtc;
    finding->origin = floor->library;
    finding->fault = SC_OF_GPU_PART;
}

void sc_judge_floors(symcheck_report *report, const sc_driver *driver, sc_floors floors,
                     sc_diagnosis *diagnosis)
{
    SC_EACH (floor, floors) {
        sc_strings names = {0};
        SC_EACH (function, floor->functions)
            if (sc_driver_is_below(driver, function->cuda))
                SC_PUSH(report->arena, names, function->name);
        if (names.count) {
            sc_blame_old_driver(sc_report_add(report, &sc_cause_driver_lacks_functions,
                                              floor->is_lazy ? SC_MAY_FAIL : SC_FAILS, floor->subject,
                                              SC_FACTS({"symbols", .list = names})),
                                names, sc_driver_name(report->arena, driver));
        } else if (sc_driver_is_below(driver, floor->cudart)) {
            sc_add_facts(sc_report_newer_cuda(report, driver, floor->subject, floor->cudart),
                         SC_FACTS({"library", floor->library}));
        } else if (sc_driver_is_below(driver, floor->nvrtc)) {
            report_nvrtc(report, driver, floor);
        } else if (is_below(driver, floor->row)) {
            sc_finding *finding = report_floor(report, driver, floor->subject, floor->row);
            if (diagnosis && sc_get_number(floor->row, "fails"))
                offer_other_flavour(diagnosis, floor->subject, finding);
        }
    }
}

void sc_check_floors(sc_diagnosis *diagnosis)
{
    const sc_driver *driver = &diagnosis->target->driver;
    sc_judge_floors(diagnosis->report, driver, sc_find_floors(diagnosis, driver), diagnosis);
}

void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors) {
            const sc_package *package = sc_package_for(report->arena, packages, floor->value);
            if (!package || !is_below(&target->driver, floor->value))
                continue;
            sc_finding *finding =
                report_floor(report, &target->driver, sc_package_title(report->arena, package), floor->value);
            sc_add_facts(finding,
                         SC_FACTS({"package", package->name}, {"package_version", package->version}));
            if ((*profile)->packages.count && sc_equal((*profile)->packages.at[0], package->name))
                finding->fault = SC_OF_JIT;
        }
}
