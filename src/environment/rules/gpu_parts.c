#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "check/packages/installer.h"
#include "check/packages/releases.h"
#include "check/target/node.h"
#include "check/target/tools.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

static const char *in_wheels(sc_arena *arena, const sc_package *package, const char *name)
{
    SC_EACH (holder, sc_holders_of(arena, package->catalog, name)) {
        sc_place place = sc_place_of_row(arena, (*holder)->package, (*holder)->row);
        if (sc_exists(arena, place.tree, place.path))
            return place.path;
    }
    return NULL;
}

static void check_opened(symcheck_report *report, const sc_model *model, const sc_environment *environment,
                         const sc_package *package, const sc_value *row)
{
    sc_arena *arena = report->arena;
    const char *preloader = sc_get_text(row, "preloaded_by"), *install = sc_get_text(row, "install");
    bool takes_wheels =
        sc_get_number(row, "finds_wheels") || (preloader && sc_installed(package->catalog, preloader));
    sc_strings names = sc_get_strings(arena, row, "opens"), missing = {0}, absent = {0}, directories = {0};
    SC_EACH (name, names) {
        const char *copy = in_wheels(arena, package, *name);
        if ((copy && takes_wheels) || sc_loader_finds(model, environment, *name))
            continue;
        SC_PUSH(arena, missing, *name);
        if (copy)
            sc_add_once(arena, &directories, sc_dirname(arena, copy));
        else
            SC_PUSH(arena, absent, *name);
    }
    if (!missing.count)
        return;
    sc_strings wheels = install ? sc_list_of(arena, sc_replace(arena, install, "{version}", package->version))
                                : sc_wheels_for(arena, absent);
    sc_finding *finding = sc_report_add(
        report, &sc_cause_gpu_libraries_not_found, SC_FAILS, missing.at[0],
        SC_FACTS(SC_PACKAGE_FACTS(package), {"missing_libraries", .list = missing},
                 {"fix_paths", .list = absent.count
                                           ? (sc_strings){0}
                                           : sc_before_library_path(arena, model->target, directories)},
                 {"_install", .list = wheels}, {"_ignores_wheels", takes_wheels ? NULL : ""},
                 {"command", wheels.count ? sc_install_command(arena, package, wheels) : NULL}));
    finding->fault = SC_OF_GPU_PART;
    sc_mention_toolkit(finding, model->target, missing.at[0]);
}

static bool is_version(const char *text)
{
    return !text[strspn(text, ".0123456789")];
}

static bool has_package(const sc_package *beside, sc_strings patterns)
{
    SC_EACH (catalog, beside->catalog->path)
        SC_EACH (other, (*catalog)->packages)
            if (sc_glob_any(patterns, other->name))
                return true;
    return false;
}

/* Of a package that no table knows, a name among the constants of its largest library is the evidence. That
 * is slow to search, so it waits for an environment that has no wheel of such a library at all. */
static void check_named(symcheck_report *report, const sc_model *model, const sc_environment *environment,
                        const sc_package *package)
{
    static const char *const libraries[] = {"cudnn", "cublas", "nvrtc"};
    sc_arena *arena = report->arena;
    const sc_native_file *largest = NULL;
    SC_EACH (file, model->files)
        if (file->package == package && file->device.fatbins && file->loads && file->file->is.dso &&
            (!largest || file->file->backing.size > largest->file->backing.size))
            largest = file;
    sc_strings missing = {0};
    for (size_t i = 0; largest && i < SC_COUNT(libraries); i++) {
        if (has_package(package, sc_list_of(arena, sc_format(arena, "*%s*", libraries[i]))))
            continue;
        const char *stem = sc_format(arena, "lib%s.so", libraries[i]),
                   *key = sc_format(arena, "%s in %s", stem, largest->item->name),
                   *name = sc_recall(model->target, key);
        if (!name) {
            const char *version = sc_text_after(arena, largest->file, ".rodata", stem, is_version);
            name = sc_remember(arena, model->target, key,
                               version ? sc_format(arena, "%s%s", stem, version) : "");
        }
        if (*name && !sc_holders_of(arena, package->catalog, name).count &&
            !sc_loader_finds(model, environment, name))
            SC_PUSH(arena, missing, name);
    }
    if (missing.count)
        sc_report_add(report, &sc_cause_gpu_libraries_named, SC_MAY_FAIL, missing.at[0],
                      SC_FACTS(SC_PACKAGE_FACTS(package), {"missing_libraries", .list = missing},
                               {"library", largest->item->name}))
            ->evidence = SC_GUESSED;
}

static void check_build(symcheck_report *report, const sc_model *model, const sc_environment *environment,
                        const sc_package *package, const sc_value *row)
{
    sc_arena *arena = report->arena;
    if (has_package(package, sc_get_strings(arena, row, "unless")) || sc_has_gpu_file(arena, package))
        return;
    /* conda's package for Python may be a thin one over libraries that bear its name. */
    const char *family = environment->prefix && sc_is_from_conda(arena, package)
                             ? sc_replace(arena, sc_words(arena, package->name, "-").at[0], "lib", "")
                             : NULL;
    bool others_use_gpu = false;
    SC_EACH (file, model->files) {
        if (file->environment != environment || !file->file)
            continue;
        if (family && strstr(file->item->place.path + strlen(environment->prefix), family) &&
            sc_file_uses_gpu(arena, file->file))
            return;
        others_use_gpu |= file->device.fatbins != 0;
    }
    /* Beside packages that do use the GPU, a dependency may be meant for the CPU. */
    bool matters = sc_get_number(row, "always") || sc_is_root(model, package) || !others_use_gpu;
    sc_finding *finding =
        sc_report_add(report, &sc_cause_build_for_cpu, matters ? SC_MAY_FAIL : SC_HARMLESS, package->name,
                      SC_FACTS(SC_PACKAGE_FACTS(package), {"_gpu_build", sc_get_text(row, "gpu_build")}));
    finding->fault = SC_ONLY_FOR_CPU;
    finding->evidence = family ? SC_GUESSED : SC_READ;
}

/* Its extras offer NAME-cu12 and the like, and it has no part of such a name, nor a GPU file of its own. */
static void check_halves(symcheck_report *report, const sc_package *package)
{
    sc_arena *arena = report->arena;
    sc_strings halves = {0};
    SC_EACH (requirement, package->requirements) {
        if (!sc_starts(requirement->name, package->name) || requirement->name[strlen(package->name)] != '-')
            continue;
        if (sc_installed(package->catalog, requirement->name))
            return;
        if (sc_package_is(requirement->name + strlen(package->name), SC_GPU_BUILD) &&
            sc_may_apply(arena, package, requirement))
            sc_add_once(arena, &halves, requirement->name);
    }
    if (!halves.count || sc_has_gpu_file(arena, package) || sc_is_from_conda(arena, package))
        return;
    sc_finding *finding = sc_report_add(report, &sc_cause_gpu_half_not_installed, SC_MAY_FAIL, package->name,
                                        SC_FACTS(SC_PACKAGE_FACTS(package), {"halves", .list = halves}));
    finding->fault = SC_ONLY_FOR_CPU;
    finding->evidence = SC_GUESSED;
}

/* One part for CUDA that pins another cannot do without it, as JAX's plugin cannot without its PJRT. */
static void check_pinned_parts(symcheck_report *report, const sc_package *package)
{
    sc_arena *arena = report->arena;
    SC_EACH (requirement, package->requirements)
        if (requirement->active && sc_starts(requirement->specifier, "==") &&
            sc_is_named_for_gpu(requirement->name) && !sc_installed(package->catalog, requirement->name)) {
            const char *wanted = sc_requirement_text(arena, requirement);
            sc_finding *finding = sc_report_add(
                report, &sc_cause_gpu_part_not_installed, SC_FAILS, requirement->name,
                SC_FACTS(SC_PACKAGE_FACTS(package), {"requirement", wanted},
                         {"command", sc_install_command(arena, package, sc_list_of(arena, wanted))}));
            finding->fault = SC_OF_GPU_PART;
            finding->evidence = SC_GUESSED;
        }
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
        sc_map in_table = {0};
        SC_EACH (row, sc_known_gpu_parts.members) {
            const sc_package *package = sc_package_for(arena, catalog->packages, row->value);
            if (!package)
                continue;
            sc_map_add(arena, &in_table, package->name, package);
            if (sc_get(row->value, "opens") && !selected->is->is_windows)
                check_opened(report, model, selected->is, package, row->value);
            else if (sc_get(row->value, "gpu_build"))
                check_build(report, model, selected->is, package, row->value);
        }
        SC_EACH (package, catalog->packages) {
            if (sc_is_named_for_gpu(package->name))
                check_pinned_parts(report, package);
            if (sc_is_root(model, package) && !sc_map_get(&in_table, package->name) &&
                !sc_profile_of(model->target, package)) {
                check_halves(report, package);
                check_named(report, model, selected->is, package);
            }
        }
    }
}
