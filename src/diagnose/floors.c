/* Is the driver new enough for the runtimes, the packages and the Driver API functions in use? */
#include "cuda/versions.h"
#include "target/runtimes.h"
#include "target/setup.h"

static bool names_library(const sc_value *floor, const char *path)
{
    const char *pattern = sc_get_text(floor, "library");
    return pattern && sc_glob(pattern, sc_basename(path));
}

const sc_value *sc_floor_of(const sc_target *target, const char *path, const sc_file *file)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors) {
            const char *mark = sc_get_text(floor->value, "contains");
            if (names_library(floor->value, path) &&
                (!mark || sc_flavour_of(path) == sc_cuda_parse(sc_get_text(floor->value, "cuda")) / 1000 ||
                 sc_file_holds(file, mark)))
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

/* `way_out` is NULL for the floor's own. */
static sc_finding *report_floor(symcheck_report *report, const sc_driver *driver, const char *subject,
                                const sc_value *floor, const char *way_out)
{
    sc_arena *arena = report->arena;
    const char *cuda = sc_get_text(floor, "cuda"), *least = sc_get_text(floor, "driver");
    const char *wanted = least ? sc_format(arena, "driver %s or later (CUDA %s)", least, cuda)
                               : sc_driver_for(arena, sc_cuda_parse(cuda));
    bool fails = sc_get_number(floor, "fails");
    sc_finding *finding =
        sc_report_add(report, SC_DRIVER_TOO_OLD, fails ? SYMCHECK_ERROR : SYMCHECK_WARNING, subject,
                      "%s needs %s, and the target has %s", subject, wanted, sc_driver_name(arena, driver));
    finding->shown.cause = sc_format(arena, "%s (%s)",
                                     fails ? "it is known to fail on an older one"
                                           : "that floor is documented; an older driver is not known to fail",
                                     sc_get_text(floor, "source"));
    way_out = way_out ? way_out : sc_get_text(floor, "instead");
    finding->shown.fix =
        sc_format(arena, "install %s%s%s", wanted, way_out ? ", or " : "", way_out ? way_out : "");
    finding->fold = finding->shown.subject;
    return finding;
}

static sc_fix other_flavour(sc_diagnosis *diagnosis, const char *path)
{
    sc_arena *arena = diagnosis->arena;
    const sc_setup *setup = diagnosis->context;
    const sc_target *target = setup->target;
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            sc_choice choice = sc_is_file_of(runtime, path)
                                   ? sc_find_runtime(arena, target, runtime, sc_setup_sites(arena, setup))
                                   : (sc_choice){0};
            SC_EACH (other, choice.paths) {
                const sc_value *floor = sc_floor_of(target, *other, sc_open(arena, target->tree, *other));
                if (is_below(&target->driver, floor) && sc_get_number(floor, "fails"))
                    continue;
                sc_fix fix =
                    sc_fix_search_path(diagnosis, (sc_places){&(sc_place){target->tree, *other}, 1, 1},
                                       (*profile)->variable, SC_KEEP_IDLE, (sc_strings){0});
                if (fix.text)
                    return (sc_fix){sc_flavour_of(*other) ? sc_format(arena, "use the cu%u flavour: %s",
                                                                      sc_flavour_of(*other), fix.text)
                                                          : fix.text,
                                    fix.checked};
            }
        }
    return (sc_fix){0};
}

static void check_library(sc_diagnosis *diagnosis, const sc_target *target, const sc_library *library)
{
    /* Telling flavours apart reads the whole file, so it waits for a floor that the driver is below. */
    bool in_doubt = false;
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors)
            in_doubt |=
                names_library(floor->value, library->place.path) && is_below(&target->driver, floor->value);
    const sc_value *floor = in_doubt ? sc_floor_of(target, library->place.path, library->file) : NULL;
    if (!is_below(&target->driver, floor))
        return;
    sc_fix fix = sc_get_number(floor, "fails") ? other_flavour(diagnosis, library->place.path) : (sc_fix){0};
    report_floor(diagnosis->report, &target->driver, library->place.path, floor, fix.text)->checked =
        fix.checked;
}

static void describe_lack(sc_arena *arena, sc_finding *finding, sc_strings names, const char *driver)
{
    unsigned newest = 0;
    SC_EACH (name, names) {
        unsigned cuda = sc_cuda_of_function(*name);
        newest = cuda > newest ? cuda : newest;
        if (cuda)
            SC_PUSH(arena, finding->details,
                    sc_format(arena, "%s came with CUDA %s", *name, sc_cuda_name(arena, cuda)));
    }
    finding->shown.code = sc_code_name(SC_DRIVER_TOO_OLD);
    finding->shown.message = sc_format(arena, "%s needs %s that %s lacks", finding->shown.subject,
                                       sc_counted(arena, names.count, "Driver API function"), driver);
    finding->shown.cause =
        newest ? sc_format(arena, "it was built for CUDA %s or later, and calls the driver directly",
                           sc_cuda_name(arena, newest))
               : "it was built for a later CUDA, and calls the driver directly; which release brought these "
                 "is not known";
    finding->shown.fix = sc_format(arena, "install %s, or use a build for this driver's CUDA version",
                                   newest ? sc_driver_for(arena, newest) : "a newer driver");
}

void sc_claim_driver_functions(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_is_driver_function(missing->name.text))
            SC_PUSH(arena, names, missing->name.text);
    if (!names.count)
        return;
    const sc_resolution *resolution = diagnosis->resolution;
    const sc_library *libcuda = NULL;
    sc_libraries lists[] = {resolution->process->loaded,
                            miss->opening ? miss->opening->scope : (sc_libraries){0}};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (library, lists[i])
            libcuda = sc_equal((*library)->dso->soname, SC_LIBCUDA) ||
                              sc_starts(sc_basename((*library)->place.path), "libcuda.so")
                          ? *library
                          : libcuda;
    if (libcuda) {
        const char *real = sc_real_path(arena, libcuda->place.tree, libcuda->place.path);
        sc_finding *finding = sc_claim(diagnosis, miss, names, NULL);
        describe_lack(arena, finding, names, real);
        return;
    }
    sc_candidate found;
    sc_locate(arena, resolution->process->loader, NULL, SC_LIBCUDA, &found);
    sc_fix fix =
        found.rule ? sc_fix_search_path(diagnosis, (sc_places){&found.place, 1, 1}, NULL, SC_KEEP_IDLE, names)
                   : (sc_fix){0};
    sc_set_fix(sc_claim(diagnosis, miss, names,
                        "Driver API functions are in " SC_LIBCUDA ", which is not in the search path"),
               fix,
               "link or load " SC_LIBCUDA "; on a build machine, name the target's driver with --driver");
}

/* A stated driver has no libcuda to look in, so the release of each function decides. */
static void check_stated(sc_diagnosis *diagnosis, const sc_driver *driver, const char *subject,
                         sc_strings needs)
{
    sc_strings names = {0};
    SC_EACH (name, needs)
        if (sc_is_driver_function(*name) && sc_driver_is_below(driver, sc_cuda_of_function(*name)) &&
            !sc_map_get(&diagnosis->resolution->failures, *name))
            SC_PUSH(diagnosis->arena, names, *name);
    if (!names.count)
        return;
    sc_finding *finding =
        sc_report_add(diagnosis->report, SC_DRIVER_TOO_OLD,
                      diagnosis->resolution->search->loader.lazy ? SYMCHECK_WARNING : SYMCHECK_ERROR, subject,
                      "%s", subject);
    finding->symbols = names;
    finding->fold = finding->shown.subject;
    describe_lack(diagnosis->arena, finding, names, sc_driver_name(diagnosis->arena, driver));
}

static void check_opening(sc_diagnosis *diagnosis, const sc_target *target, const sc_opening *opening,
                          sc_map *seen)
{
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        if (!sc_map_add(diagnosis->arena, seen, library->place.path, library))
            continue;
        check_library(diagnosis, target, library);
        if (!target->driver.stated || !sc_contains(library->dso->needed, SC_LIBCUDA))
            continue;
        sc_strings needs = {0};
        for (size_t i = 1; i < library->dso->needs_end; i++) {
            sc_symbol symbol = sc_symbol_at(&library->dso->symbols, i);
            if (symbol.section == SHN_UNDEF && symbol.bind != STB_WEAK)
                SC_PUSH(diagnosis->arena, needs, symbol.name);
        }
        check_stated(diagnosis, &target->driver, library->place.path, needs);
    }
}

void sc_check_floors(sc_diagnosis *diagnosis)
{
    const sc_target *target = ((const sc_setup *)diagnosis->context)->target;
    const sc_resolution *resolution = diagnosis->resolution;
    if (!target->driver.cuda)
        return;
    sc_map seen = {0};
    SC_EACH (source, resolution->sources)
        if ((*source)->opening &&
            ((*source)->bound || !(*source)->opening->usable || !resolution->modules.count))
            check_opening(diagnosis, target, (*source)->opening, &seen);
    for (size_t i = 0; i < resolution->modules.count; i++)
        if (resolution->outcomes[i].opening)
            check_opening(diagnosis, target, resolution->outcomes[i].opening, &seen);
    SC_EACH (unit, resolution->units) {
        sc_strings needs = {0};
        SC_EACH (need, (*unit)->object->needs)
            if (target->driver.stated && !need->weak && !sc_defining_unit(resolution, need->name))
                SC_PUSH(diagnosis->arena, needs, need->name);
        check_stated(diagnosis, &target->driver, (*unit)->object->name, needs);
    }
}

void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages)
{
    sc_strings told = {0};
    SC_EACH (profile, target->profiles)
        SC_EACH (floor, (*profile)->floors) {
            const sc_package *package = sc_package_for(packages, floor->value);
            const char *way_out = sc_get_text(floor->value, "instead");
            /* Floors with one way out are one fault. */
            if (!package || !is_below(&target->driver, floor->value) ||
                (way_out && sc_contains(told, way_out)))
                continue;
            SC_PUSH(report->arena, told, way_out);
            report_floor(report, &target->driver,
                         sc_format(report->arena, "%s %s", package->name, package->version), floor->value,
                         NULL);
        }
}
