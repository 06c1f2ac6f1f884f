#include "environment/rules/rules.h"

#include "core/loader/open.h"

typedef struct copy {
    const sc_dependency *library;
    const sc_native_file *brought_by;
} copy;
typedef SC_VEC(copy) copies;

static sc_map copies_by_name(sc_arena *arena, sc_native_files files)
{
    sc_map by_name = {0}, seen = {0};
    SC_EACH (file, files)
        if (file->loads && !file->host.path && (file->is_extension || file->item->site.tree) &&
            file->file->is.kind == SC_SHARED)
            SC_EACH (library, file->closure) {
                const char *soname = library->file->is.dso->soname;
                if (!library->place.path || !soname ||
                    !sc_map_add(arena, &seen, sc_address_key(arena, library->file), file))
                    continue;
                copies *known = SC_MAP_ENTRY(arena, &by_name, soname, copies);
                SC_PUSH(arena, *known, {library, file});
            }
    return by_name;
}

static const char *version_lacking(const sc_dso *needer, const sc_dso *library)
{
    SC_EACH (version, needer->versions)
        if (!version->weak && sc_equal(version->file, library->soname) &&
            !sc_dso_defines_version(library, version->name))
            return version->name;
    return NULL;
}

static void check_against(symcheck_report *report, const sc_native_file *extension, const sc_dependency *own,
                          const copy *other)
{
    sc_arena *arena = report->arena;
    const sc_dso *older = other->library->file->is.dso;
    const char *version = version_lacking(extension->file->is.dso, older);
    SC_EACH (library, extension->closure)
        version = version ? version : version_lacking(library->file->is.dso, older);
    if (!version)
        return;
    const char *path = sc_tidy_path(arena, other->library->place);
    sc_report_add(report, &sc_cause_import_order_picks_older_copy, SC_MAY_FAIL, extension->item->name,
                  SC_FACTS({"first", other->brought_by->item->name}, {"library_name", older->soname},
                           {"version_needed", version}, {"library", path},
                           {"other_copy", sc_tidy_path(arena, own->place)},
                           {"files", .list = sc_list_of(arena, extension->item->name)}))
        ->origin = path;
}

void sc_check_import_order(sc_model *model)
{
    sc_map by_name = copies_by_name(model->arena, model->files);
    SC_EACH (file, model->files)
        SC_EACH (own, file->closure) {
            const char *soname = own->file->is.dso->soname;
            if (file->loads && file->is_extension && own->place.path && soname)
                SC_EACH (other, SC_MAP_LIST(&by_name, soname, copies))
                    if (other->library->file != own->file)
                        check_against(model->report, file, own, other);
        }
}

static bool needs_newer_msvcp(const sc_dso *dso)
{
    SC_EACH (name, dso->needed)
        if (strcasecmp(*name, "msvcp140.dll") == 0)
            return sc_has_constant_mutexes(dso);
    return false;
}

static void check_msvcp(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected, const sc_owner *holder)
{
    sc_arena *arena = report->arena;
    sc_place place = sc_place_of_row(arena, holder->package, holder->row);
    const sc_dso *dso = sc_open(arena, place.tree, place.path)->is.dso;
    sc_map told = {0};
    SC_EACH (file, model->files)
        if (dso && sc_is_older_msvcp(dso) && file->environment == selected->is && file->package &&
            file->package != holder->package && file->loads && file->file->is.dso &&
            needs_newer_msvcp(file->file->is.dso) && sc_map_add(arena, &told, file->package->name, file))
            sc_report_add(report, &sc_cause_old_msvcp140_by_import_order, SC_MAY_FAIL, file->item->name,
                          SC_FACTS({"package", file->package->name}, {"other_package", holder->package->name},
                                   {"library", place.path}, {"version_found", dso->file_version},
                                   {"files", .list = sc_list_of(arena, file->item->name)}));
}

static bool is_apart(sc_arena *arena, const sc_package *package, sc_package_list others)
{
    SC_EACH (other, others)
        if (sc_list_has_package(sc_requirement_closure(arena, package, false), *other) ||
            sc_list_has_package(sc_requirement_closure(arena, *other, false), package))
            return false;
    return true;
}

/* Intel's and LLVM's are one code base, and each looks for the other. Microsoft's vcomp140 does not. Packages
 * of which one requires the other were made to share a copy. */
static void check_openmp(symcheck_report *report, const sc_model *model,
                         const sc_selected_environment *selected)
{
    sc_arena *arena = report->arena;
    sc_package_list packages = sc_packages_of_environment(arena, model->target, selected->is), holders = {0};
    sc_strings titles = {0}, paths = {0};
    SC_EACH (package, packages)
        SC_EACH (row, (*package)->files)
            if (sc_glob_any(SC_STRINGS("libiomp5md*.dll", "libomp*.dll"), sc_basename(row->path)) &&
                !strstr(row->path, "libomptarget") && is_apart(arena, *package, holders) &&
                !sc_contains(paths, sc_place_of_row(arena, *package, row).path)) {
                SC_PUSH(arena, holders, *package);
                SC_PUSH(arena, titles, (*package)->name);
                SC_PUSH(arena, paths, sc_place_of_row(arena, *package, row).path);
            }
    if (holders.count > 1)
        sc_report_add(report, &sc_cause_two_openmp_runtimes, SC_MAY_FAIL, sc_basename(paths.at[0]),
                      SC_FACTS({"packages", .list = titles}, {"libraries", .list = paths}));
}

void sc_check_dll_copies(symcheck_report *report, const sc_model *model,
                         const sc_selected_environment *selected)
{
    if (!selected->is->is_windows)
        return;
    SC_EACH (holder, sc_holders_of(report->arena, sc_catalog_of(model, selected->is->site), "msvcp140.dll"))
        check_msvcp(report, model, selected, *holder);
    check_openmp(report, model, selected);
}
