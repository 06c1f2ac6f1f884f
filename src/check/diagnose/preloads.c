#include "check/diagnose/diagnosers.h"

#include "check/supplied.h"
#include "core/format/file_names.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

/* Whether it loads the vendor's libraries itself, or requires a package that does. Where a function must be
 * called for that, other code that opens libraries does not count. */
static bool loads_libraries(const sc_diagnosis *diagnosis, const sc_package *package, const char *call)
{
    SC_EACH (other, sc_requirement_closure(diagnosis->arena, package, true))
        if (sc_package_is((*other)->name, SC_PRELOADER))
            return true;
    return !call && sc_opens_libraries(diagnosis->arena, diagnosis->target, package);
}

/* `call` is the function that the job must call for it, if the package has one. */
static bool preloads(const sc_diagnosis *diagnosis, const sc_package *package, const char *call)
{
    sc_arena *arena = diagnosis->arena;
    if (sc_package_is(package->name, SC_VENDOR_LIBRARY) || loads_libraries(diagnosis, package, call))
        return true;
    sc_strings function = sc_words(arena, call ? strrchr(call, '.') + 1 : NULL, ")");
    SC_EACH (user, package->required_by) {
        if (loads_libraries(diagnosis, *user, call))
            return true;
        SC_EACH (row, (*user)->files)
            if (call && sc_ends(row->path, ".py") &&
                sc_may_hold_any(arena, sc_place_of_row(arena, *user, row), function))
                return true;
    }
    return false;
}

/* The first of a vendor's libraries that the loader finds only because it was taken to be loaded; NULL if the
 * module links with a package that loads them. `directories` gets those of all its wheels that are in use. */
static const sc_library *assumed_library(const sc_diagnosis *diagnosis, const sc_opening *opening,
                                         sc_strings *directories)
{
    sc_arena *arena = diagnosis->arena;
    sc_loader alone = *diagnosis->loader;
    alone.package_directories = (sc_places){0};
    alone.hooks = NULL;
    const sc_library *assumed = NULL;
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        const sc_package *holder =
            library->rule == SC_BY_PACKAGE ? sc_package_at(diagnosis, library->place) : NULL;
        if (holder && sc_package_is(holder->name, SC_PRELOADER))
            return NULL;
        if (!holder || !library->parent || !sc_package_is(holder->name, SC_VENDOR_LIBRARY))
            continue;
        sc_add_once(arena, directories, sc_dirname(arena, library->place.path));
        if (!assumed && !sc_locate(arena, &alone, library->parent, library->asked_as, &(sc_candidate){0}))
            assumed = library;
    }
    return assumed;
}

/* The user's script could import a package that loads the wheel, or the package a sibling whose RPATH finds
 * it. */
static bool may_be_loaded_first(sc_arena *arena, const sc_package *own, const sc_library *library)
{
    SC_EACH (other, own->catalog->packages) {
        if (sc_package_is(other->name, SC_PRELOADER))
            return true;
        SC_EACH (requirement, other->requirements)
            if (other != own && !sc_package_is(other->name, SC_VENDOR_LIBRARY) &&
                !sc_package_is(other->name, SC_VENDOR_BUNDLE) && sc_package_is(requirement->name, SC_VENDOR))
                return true;
    }
    const char *directory = sc_path_below(sc_dirname(arena, library->place.path), own->site);
    SC_EACH (row, own->files) {
        if (!directory || !sc_is_library_name(row->path))
            continue;
        const sc_dso *dso = sc_open(arena, own->tree, sc_place_of_row(arena, own, row).path)->is.dso;
        /* glibc skips DT_RPATH once DT_RUNPATH is present. */
        if (dso && (dso->runpath || dso->rpath) &&
            strstr(dso->runpath ? dso->runpath : dso->rpath, directory))
            return true;
    }
    return false;
}

void sc_check_preloads(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    sc_arena *arena = diagnosis->arena;
    bool is_windows = sc_is_windows(diagnosis->loader);
    sc_strings directories = {0};
    const sc_library *assumed =
        opening->faults.count ? NULL : assumed_library(diagnosis, opening, &directories);
    const sc_package *own = assumed ? sc_package_at(diagnosis, opening->root->place) : NULL;
    if (!own)
        return;
    const char *call = NULL;
    SC_EACH (row, sc_known_python_packages.members)
        if (sc_equal(sc_get_text(row->value, "package"), own->name))
            call = sc_get_text(row->value, "preloads");
    const sc_package *needer = sc_package_at(diagnosis, assumed->parent->place);
    if ((is_windows && !call) || preloads(diagnosis, own, call) ||
        (needer && needer != own && !sc_package_is(needer->name, SC_VENDOR_LIBRARY) &&
         preloads(diagnosis, needer, NULL)))
        return;

    directories.count = is_windows ? 0 : directories.count;
    sc_finding *finding = sc_report_add(
        diagnosis->report, &sc_cause_dll_needs_preload, SC_MAY_FAIL,
        sc_name_of_library(diagnosis, opening->root),
        SC_FACTS({"library", assumed->place.path}, {"call", call},
                 {"other_package", sc_package_at(diagnosis, assumed->place)->name},
                 {"fix_paths", .list = sc_before_library_path(arena, diagnosis->target, directories)}));
    finding->fault = SC_REGARDLESS;
    finding->origin = own->name;
    finding->rank = (int)directories.count;
    /* What the user chose must import by itself. */
    if (own->is_root && diagnosis->setup->python.is_extension && !call &&
        !may_be_loaded_first(arena, own, assumed)) {
        finding->effect = SC_FAILS;
        finding->fault = SC_OWN_FAULT;
    }
}

/* Warns of a Python module that calls the Driver API without a DT_NEEDED on libcuda. */
static bool report_unlinked_driver(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    sc_arena *arena = diagnosis->arena;
    const sc_opening *opening = outcome->opening;
    if (!diagnosis->setup->calls_driver || !diagnosis->setup->python.loads_it ||
        diagnosis->target->this_process)
        return false;
    SC_EACH (library, opening->scope)
        if (sc_contains((*library)->dso->needed, SC_LIBCUDA) ||
            sc_contains((*library)->dso->needed, "libcuda.so"))
            return false;
    sc_strings names = {0};
    SC_EACH (need, sc_strong_needs(arena, opening->root->dso)) {
        sc_name name = sc_name_of(*need, NULL, false);
        if (sc_cuda_of_function(*need) && !sc_first_defining(opening->scope, &name) &&
            !sc_map_get(&diagnosis->resolution->failures, *need))
            SC_PUSH(arena, names, *need);
    }
    const sc_package *own = names.count ? sc_package_at(diagnosis, outcome->module->place) : NULL;
    if (!names.count ||
        (own && sc_source_opens_globally(arena, own) && sc_source_names(arena, own, SC_LIBCUDA)))
        return false;
    sc_sort(names);
    sc_report_add(diagnosis->report, &sc_cause_libcuda_not_linked, SC_MAY_FAIL, outcome->module->name,
                  SC_FACTS({"symbols", .list = names}))
        ->fault = SC_REGARDLESS;
    return true;
}

void sc_check_global_loads(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    sc_strings names = {0};
    const char *library = NULL;
    SC_EACH (binding, outcome->bindings) {
        const sc_library *provider = binding->library;
        /* Every process has what it started with, and another module is the user's own choice. */
        if (!provider || provider->from_start || provider->is_peer ||
            (provider->global && provider->asked_as) || SC_HOLDS(outcome->opening->closure, provider))
            continue;
        library = library ? library : binding->provider;
        SC_PUSH(diagnosis->arena, names, binding->name);
    }
    if (!report_unlinked_driver(diagnosis, outcome) && library)
        sc_report_add(diagnosis->report, &sc_cause_relies_on_host_library, SC_HARMLESS, outcome->module->name,
                      SC_FACTS({"library", library}, {"symbols", .list = names}));
}
