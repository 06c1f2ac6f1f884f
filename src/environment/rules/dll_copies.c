#include "environment/rules/rules.h"

#include "core/loader/open.h"

static bool needs_newer_msvcp(const sc_native_file *file)
{
    const sc_dso *dso = file->loads ? file->file->is.dso : NULL;
    bool takes_by_name = false;
    for (size_t i = 0; dso && i < dso->needed.count; i++)
        takes_by_name |= strcasecmp(dso->needed.at[i], "msvcp140.dll") == 0;
    return takes_by_name && sc_has_constant_mutexes(dso);
}

static void check_msvcp(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected, const sc_owner *holder)
{
    sc_arena *arena = report->arena;
    sc_place copy = sc_place_of_row(arena, holder->package, holder->row);
    const sc_dso *dso = sc_open(arena, copy.tree, copy.path)->is.dso;
    sc_map told = {0};
    SC_EACH (file, model->files)
        if (dso && sc_is_older_msvcp(dso) && file->environment == selected->is && file->package &&
            file->package != holder->package && needs_newer_msvcp(file) &&
            sc_map_add(arena, &told, file->package->name, file))
            sc_report_add(report, &sc_cause_old_msvcp140_by_import_order, SC_MAY_FAIL, file->item->name,
                          SC_FACTS({"package", file->package->name}, {"other_package", holder->package->name},
                                   {"library", copy.path}, {"version_found", dso->file_version},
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
    sc_owners holders = sc_holders_of(
        report->arena, sc_catalog_at(report->arena, model->target->catalogs, selected->is->site, SC_PIP),
        "msvcp140.dll");
    SC_EACH (holder, holders)
        check_msvcp(report, model, selected, *holder);
    check_openmp(report, model, selected);
}
