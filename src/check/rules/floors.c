#include "check/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "core/format/file_names.h"
#include "gpu/judge.h"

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

/* `least` is a driver's version, or NULL. */
static bool is_below(const sc_driver *driver, const char *least, unsigned cuda)
{
    if (least && driver->version && strchr(driver->version, '.'))
        return sc_version_compare(driver->version, least) < 0;
    return sc_driver_is_below(driver, cuda);
}

static bool is_below_row(const sc_driver *driver, const sc_value *floor)
{
    return is_below(driver, sc_get_text(floor, "driver"), sc_cuda_parse(sc_get_text(floor, "cuda")));
}

static sc_finding *report_row(symcheck_report *report, const char *subject, const sc_value *floor)
{
    sc_arena *arena = report->arena;
    const char *cuda = sc_get_text(floor, "cuda"), *least = sc_get_text(floor, "driver"),
               *instead = sc_get_text(floor, "instead");
    bool fails = sc_get_number(floor, "fails");
    sc_finding *finding = sc_report_add(
        report, fails ? &sc_cause_below_known_driver_floor : &sc_cause_below_documented_driver_floor,
        fails ? SC_FAILS : SC_MAY_FAIL, subject,
        SC_FACTS({"source", sc_get_text(floor, "source")}, {"instead", instead}, {"_least_driver", least}));
    const char *needed = least ? sc_format(arena, "driver %s or later (CUDA %s)", least, cuda) : NULL;
    sc_add_facts(sc_need_cuda(finding, sc_cuda_parse(cuda)), SC_FACTS({"driver_needed", needed}));
    /* Where whole packages are built for that CUDA, theirs is the finding to show. */
    finding->yields = finding->needs_cuda % 1000 == 0;
    finding->culprit = finding->yields ? sc_format(arena, "CUDA %u", finding->needs_cuda / 1000) : NULL;
    /* Floors with one way out are one fault. */
    finding->origin = instead ? instead : subject;
    return finding;
}

static void offer_other_flavour(sc_diagnosis *diagnosis, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_target *target = diagnosis->target;
    const sc_runtime *runtime = sc_runtime_named(target, finding->subject);
    if (!runtime)
        return;
    SC_EACH (other, sc_find_runtime(arena, target, runtime, sc_setup_sites(arena, diagnosis->setup)).paths) {
        const sc_value *floor = sc_floor_of(arena, target, *other, sc_open(arena, target->tree, *other));
        if (is_below_row(&target->driver, floor) && sc_get_number(floor, "fails"))
            continue;
        sc_fix fix = sc_fix_search_path(diagnosis, (sc_places){&(sc_place){target->tree, *other}, 1, 1},
                                        runtime->profile->variable, SC_KEEP_IDLE, (sc_strings){0});
        if (!fix.text)
            continue;
        fix.text = "install {driver_needed}, or [[use the {flavour} flavour: ]][[export "
                   "{fix_variable}={fix_paths:path}||use the search path {--libs} {fix_paths:path}]]";
        sc_set_fix(finding, fix);
        unsigned flavour = sc_flavour_of(*other);
        sc_add_facts(finding, SC_FACTS({"flavour", flavour ? sc_format(arena, "cu%u", flavour) : NULL}));
        return;
    }
}

typedef struct floor_search {
    sc_diagnosis *diagnosis;
    const sc_driver *oldest;
    symcheck_report *found;
    sc_map seen;
} floor_search;

static void find_known_floor(floor_search *search, const sc_library *library)
{
    const sc_target *target = search->diagnosis->target;
    const char *path = library->place.path;
    /* Telling flavours apart reads the whole file, so it waits for a floor that the driver is below. */
    bool in_doubt = false;
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors)
            in_doubt |= names_library(floor->value, path) && is_below_row(search->oldest, floor->value);
    const sc_value *row = in_doubt ? sc_floor_of(search->found->arena, target, path, library->file) : NULL;
    if (row)
        report_row(search->found, path, row);
}

/* The number in libcudart's SONAME is its CUDA version, also in a copy that a wheel has renamed. On Windows
 * the file is cudart64_12.dll, or cudart64_110.dll. 0 for any other library. */
static unsigned cuda_of_cudart(sc_arena *arena, const sc_library *library)
{
    const char *soname = library->dso->soname, *file = sc_basename(library->place.path);
    if (sc_glob("cudart64_[1-9][0-9]*.dll", file))
        return sc_cuda_parse(sc_dup_n(arena, file + strlen("cudart64_"), 2));
    bool is_cudart =
        soname && sc_starts(soname, "libcudart") && sc_equal(sc_library_stem(arena, soname), "libcudart");
    return is_cudart ? sc_cuda_parse(sc_soname_version(soname)) / 1000 * 1000 : 0;
}

/* NVRTC makes cubins too, and nvJitLink makes them of PTX. What asks for neither leaves its PTX to the
 * driver. */
static bool hands_ptx_to_driver(sc_strings needs)
{
    bool loads = false;
    SC_EACH (name, needs) {
        if (sc_equal(*name, "nvrtcGetCUBIN") || strstr(*name, "nvJitLink"))
            return false;
        loads |= sc_starts(*name, "cuModuleLoad") || sc_starts(*name, "cuLinkAdd");
    }
    return loads && sc_contains(needs, "nvrtcGetPTX");
}

/* NVRTC's release shows in the name of the library that lies beside it. 0 unless `root` takes its PTX. */
static unsigned cuda_of_nvrtc(sc_arena *arena, const sc_library *library, const sc_library *root)
{
    const char *soname = library->dso->soname;
    if (!soname || !sc_starts(soname, "libnvrtc.so") ||
        !hands_ptx_to_driver(sc_strong_needs(arena, root->dso)))
        return 0;
    sc_strings beside = sc_expand(arena, library->place.tree, sc_dirname(arena, library->place.path),
                                  "libnvrtc-builtins.so.*.*");
    return beside.count ? sc_cuda_parse(sc_soname_version(beside.at[0])) : 0;
}

/* A stated driver has no libcuda to look in, so the release of each function decides. */
static void find_function(floor_search *search, const char *subject, const char *name)
{
    const sc_resolution *resolution = search->diagnosis->resolution;
    unsigned cuda = search->oldest->stated ? sc_cuda_of_function(name) : 0;
    if (!sc_driver_is_below(search->oldest, cuda) || sc_map_get(&resolution->failures, name))
        return;
    sc_finding *finding = sc_report_add(
        search->found, &sc_cause_driver_lacks_functions,
        resolution->search->loader.lazy ? SC_MAY_FAIL : SC_FAILS, subject,
        SC_FACTS({"symbols", .list = sc_list_of(search->found->arena, name)}, {"_newest", name}));
    /* A file's functions become one finding, which tells of the newest. */
    sc_need_cuda(finding, cuda)->origin = subject;
    finding->rank = (int)cuda;
}

static void search_opening(floor_search *search, const sc_opening *opening)
{
    sc_arena *arena = search->found->arena;
    const char *root = sc_name_of_library(search->diagnosis, opening->root);
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        if (!sc_map_add(arena, &search->seen, library->place.path, library))
            continue;
        find_known_floor(search, library);
        unsigned cudart = cuda_of_cudart(arena, library),
                 nvrtc = cuda_of_nvrtc(arena, library, opening->root);
        bool calls_driver = sc_contains(library->dso->needed, SC_LIBCUDA);
        const char *path = cudart || nvrtc || calls_driver ? sc_tidy_path(arena, library->place) : NULL;
        const sc_fact *facts = SC_FACTS({"library", library == opening->root ? NULL : path});
        if (sc_driver_is_below(search->oldest, cudart))
            sc_add_facts(sc_report_newer_cuda(search->found, root, cudart), facts);
        if (sc_driver_is_below(search->oldest, nvrtc)) {
            sc_finding *finding =
                sc_report_add(search->found, &sc_cause_nvrtc_writes_newer_ptx, SC_FAILS, root, facts);
            sc_need_cuda(finding, nvrtc)->origin = facts->text;
            finding->fault = SC_OF_GPU_PART;
        }
        if (calls_driver)
            SC_EACH (name, sc_strong_needs(arena, library->dso))
                find_function(search, path, *name);
    }
}

const symcheck_report *sc_find_floors(sc_diagnosis *diagnosis, const sc_driver *oldest)
{
    const sc_resolution *resolution = diagnosis->resolution;
    floor_search search = {diagnosis, oldest, sc_report_in(diagnosis->arena)};
    if (!oldest->cuda)
        return search.found;
    SC_EACH (source, resolution->sources)
        if ((*source)->opening &&
            ((*source)->bound || !(*source)->opening->usable || !resolution->modules.count))
            search_opening(&search, (*source)->opening);
    for (size_t i = 0; i < resolution->modules.count; i++)
        if (resolution->outcomes[i].opening)
            search_opening(&search, resolution->outcomes[i].opening);
    SC_EACH (unit, resolution->units)
        SC_EACH (need, (*unit)->object->needs)
            if (!need->weak && !sc_defining_unit(resolution, need->name))
                find_function(&search, (*unit)->object->name, need->name);
    return search.found;
}

void sc_judge_floors(symcheck_report *report, const sc_driver *driver, const symcheck_report *floors)
{
    SC_EACH (floor, floors->findings)
        if (is_below(driver, sc_fact_of(*floor, "_least_driver").text, (*floor)->needs_cuda))
            SC_PUSH(report->arena, report->findings,
                    sc_name_driver(sc_finding_copy(report->arena, *floor), driver));
}

void sc_check_floors(sc_diagnosis *diagnosis)
{
    const sc_driver *driver = &diagnosis->target->driver;
    symcheck_report *failing = sc_report_in(diagnosis->arena);
    sc_judge_floors(failing, driver, sc_find_floors(diagnosis, driver));
    SC_EACH (finding, failing->findings)
        if (sc_equal((*finding)->cause.id, sc_cause_below_known_driver_floor.id))
            offer_other_flavour(diagnosis, *finding);
    sc_report_take(diagnosis->report, failing);
}

void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors) {
            const sc_package *package = sc_package_for(report->arena, packages, floor->value);
            if (!package || !is_below_row(&target->driver, floor->value))
                continue;
            sc_finding *finding = report_row(report, sc_package_title(report->arena, package), floor->value);
            sc_add_facts(sc_name_driver(finding, &target->driver), SC_FACTS(SC_PACKAGE_FACTS(package)));
            if ((*profile)->packages.count && sc_equal((*profile)->packages.at[0], package->name))
                finding->fault = SC_OF_JIT;
        }
}
