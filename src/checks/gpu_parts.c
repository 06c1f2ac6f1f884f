#include "checks/gpu_parts.h"

#include "knowledge/tables.h"
#include "loader/locate.h"
#include "model/gpu_packages.h"
#include "packages/installer.h"

static const char *in_wheels(sc_arena *arena, const sc_package *package, const char *name)
{
    sc_owners holders = sc_holders_of(arena, package->catalog, name);
    SC_EACH (holder, holders) {
        sc_place place = sc_place_of_row(arena, (*holder)->package, (*holder)->row);
        if (sc_exists(arena, place.tree, place.path))
            return place.path;
    }
    return NULL;
}

/* conda's programs and libraries have its lib directory in their RPATH. */
static bool is_found(const sc_model *model, const sc_environment *environment, const char *name)
{
    sc_arena *arena = model->arena;
    sc_loader loader = sc_target_loader(arena, model->target, 0);
    return sc_locate(arena, &loader, NULL, name, &(sc_candidate){0}) ||
           (environment->is_conda && sc_exists(arena, environment->site.tree,
                                               sc_format(arena, "%s/lib/%s", environment->prefix, name)));
}

static void check_opened(symcheck_report *report, const sc_model *model, const sc_environment *environment,
                         const sc_package *package, const sc_value *row)
{
    sc_arena *arena = report->arena;
    const char *preloader = sc_get_text(row, "preloaded_by"), *install = sc_get_text(row, "install");
    bool takes_wheels =
        sc_get_number(row, "finds_wheels") || (preloader && sc_installed(package->catalog, preloader));
    sc_strings names = sc_get_strings(arena, row, "opens"), missing = {0}, directories = {0};
    size_t in_reach = 0;
    SC_EACH (name, names) {
        const char *copy = in_wheels(arena, package, *name);
        if ((copy && takes_wheels) || is_found(model, environment, *name))
            continue;
        SC_PUSH(arena, missing, *name);
        in_reach += copy != NULL;
        if (copy)
            sc_add_once(arena, &directories, sc_dirname(arena, copy));
    }
    if (!missing.count)
        return;
    sc_strings earlier = sc_words(arena, sc_target_variable(model->target, "LD_LIBRARY_PATH"), ":");
    SC_EACH (directory, earlier)
        sc_add_once(arena, &directories, *directory);
    const char *requirement = install ? sc_replace(arena, install, "{version}", package->version) : NULL;
    sc_report_add(
        report, &sc_cause_gpu_libraries_not_found, SYMCHECK_ERROR, missing.at[0],
        SC_FACTS({"package", package->name}, {"package_version", package->version},
                 {"missing_libraries", .list = missing},
                 {"fix_paths", .list = in_reach == missing.count ? directories : (sc_strings){0}},
                 {"command",
                  requirement ? sc_install_command(arena, package, sc_list_of(arena, requirement)) : NULL}))
        ->fault = SC_OF_GPU_PART;
}

static bool has_other_half(const sc_package *package, const sc_value *row)
{
    SC_EACH (catalog, package->catalog->path)
        SC_EACH (other, (*catalog)->packages)
            if (sc_matches(row, "unless", other->name))
                return true;
    return false;
}

/* conda's package for Python may be a thin one over its libraries, so there the whole prefix counts. */
static bool is_only_for_cpu(const sc_model *model, const sc_environment *environment,
                            const sc_package *package)
{
    bool is_from_conda = sc_is_from_conda(model->arena, package);
    SC_EACH (file, model->files)
        if (is_from_conda && file->environment == environment && file->file &&
            sc_file_uses_gpu(model->arena, file->file))
            return false;
    return !sc_has_gpu_file(model->arena, package);
}

static bool is_only_one_for_gpu(const sc_model *model, const sc_environment *environment)
{
    SC_EACH (file, model->files)
        if (file->environment == environment && file->device.fatbins)
            return false;
    return true;
}

static void check_build(symcheck_report *report, const sc_model *model, const sc_environment *environment,
                        const sc_package *package, const sc_value *row)
{
    if (has_other_half(package, row) || !is_only_for_cpu(model, environment, package))
        return;
    /* Beside packages that do use the GPU, a dependency may be meant for the CPU. */
    bool matters =
        sc_get_number(row, "always") || sc_is_root(model, package) || is_only_one_for_gpu(model, environment);
    sc_report_add(report, &sc_cause_build_for_cpu, matters ? SYMCHECK_WARNING : SYMCHECK_NOTE, package->name,
                  SC_FACTS({"package", package->name}, {"package_version", package->version},
                           {"_gpu_build", sc_get_text(row, "gpu_build")}))
        ->fault = SC_ONLY_FOR_CPU;
}

void sc_check_gpu_parts(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected)
{
    sc_arena *arena = report->arena;
    if (!model->target->driver.gpus.count)
        return;
    SC_EACH (site, selected->sites) {
        const sc_catalog *catalog =
            sc_catalog_at(arena, model->target->catalogs, (sc_place){selected->is->site.tree, *site}, SC_PIP);
        SC_EACH (row, sc_known_gpu_parts.members) {
            const sc_package *package = sc_package_for(arena, catalog->packages, row->value);
            if (package && sc_get(row->value, "opens"))
                check_opened(report, model, selected->is, package, row->value);
            else if (package && sc_get(row->value, "gpu_build"))
                check_build(report, model, selected->is, package, row->value);
        }
    }
}
