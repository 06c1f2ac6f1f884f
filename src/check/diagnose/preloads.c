#include "check/diagnose/diagnosers.h"

#include "core/format/file_names.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

static bool requires_preloader(sc_arena *arena, const sc_package *package)
{
    SC_EACH (other, sc_requirement_closure(arena, package, true))
        if (sc_package_is((*other)->name, SC_PRELOADER))
            return true;
    return false;
}

/* `call` is the function that the job must call for it, if the package has one. */
static bool preloads(const sc_diagnosis *diagnosis, const sc_package *package, const char *call)
{
    sc_arena *arena = diagnosis->arena;
    if (sc_package_is(package->name, SC_VENDOR_LIBRARY) || requires_preloader(arena, package) ||
        (!call && sc_opens_libraries(arena, diagnosis->target, package)))
        return true;
    sc_strings function = sc_words(arena, call ? strrchr(call, '.') + 1 : NULL, ")");
    SC_EACH (user, package->required_by) {
        if (requires_preloader(arena, *user) ||
            (!call && sc_opens_libraries(arena, diagnosis->target, *user)))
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
    sc_loader alone = *diagnosis->resolution->process->loader;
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
        const sc_dso *dso = sc_is_library_name(row->path)
                                ? sc_open(arena, own->tree, sc_place_of_row(arena, own, row).path)->is.dso
                                : NULL;
        if (dso && directory &&
            ((dso->rpath && strstr(dso->rpath, directory)) ||
             (dso->runpath && strstr(dso->runpath, directory))))
            return true;
    }
    return false;
}

void sc_check_preloads(sc_diagnosis *diagnosis, const sc_opening *opening)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->resolution->process->loader;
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
    if ((sc_is_windows(loader) && !call) || preloads(diagnosis, own, call) ||
        (needer && needer != own && !sc_package_is(needer->name, SC_VENDOR_LIBRARY) &&
         preloads(diagnosis, needer, NULL)))
        return;

    directories.count = sc_is_windows(loader) ? 0 : directories.count;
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
