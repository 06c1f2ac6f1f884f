#include "environment/verdict/remedies.h"

#include "check/packages/installer.h"
#include "gpu/constraints.h"
#include "gpu/versions.h"

sc_hardware sc_hardware_of(const sc_driver *driver)
{
    sc_hardware hardware = {.cuda_major = driver->cuda_is_least ? 0 : driver->cuda / 1000};
    SC_EACH (gpu, driver->gpus) {
        unsigned last = sc_cuda_parse(sc_get_text(sc_gpu_row(gpu->arch), "last_cuda")) / 1000;
        hardware.oldest_gpu = hardware.oldest_gpu ? SC_MIN(hardware.oldest_gpu, gpu->arch) : gpu->arch;
        hardware.newest_gpu = gpu->arch > hardware.newest_gpu ? gpu->arch : hardware.newest_gpu;
        if (last && (!hardware.cuda_major || last < hardware.cuda_major))
            hardware.cuda_major = last;
    }
    return hardware;
}

/* NVIDIA's wheels for two versions of CUDA write to the same paths, so the old ones must go first: those that
 * only the package needs. */
static sc_strings wheels_of_other_cuda(sc_arena *arena, const sc_package *package, unsigned major)
{
    sc_package_list closure = sc_requirement_closure(arena, package, false);
    sc_strings names = {0};
    SC_EACH (each, closure)
        if (sc_starts((*each)->name, "nvidia-cuda-runtime") &&
            sc_cuda_parse((*each)->version) / 1000 == major)
            return names;
    SC_EACH (each, closure) {
        bool is_its_own = sc_starts((*each)->name, "nvidia-") || sc_starts((*each)->name, "cuda-");
        SC_EACH (user, (*each)->required_by)
            SC_EACH (requirement, (*user)->requirements)
                is_its_own &= !requirement->active || !sc_equal(requirement->name, (*each)->name) ||
                              sc_list_has_package(closure, *user);
        if (is_its_own)
            SC_PUSH(arena, names, (*each)->name);
    }
    return names;
}

static const char *other_build(sc_arena *arena, const sc_driver *driver, const sc_package *package,
                               const sc_finding *finding)
{
    const sc_value *row = sc_equal(package->name, "torch") && !sc_is_from_conda(arena, package)
                              ? sc_torch_for(sc_hardware_of(driver))
                              : NULL;
    sc_strings pins = row ? sc_torch_requirements(arena, package->catalog, row) : (sc_strings){0};
    if (row && sc_breaks_nothing(arena, package, pins) &&
        (sc_get(row, "index") || !sc_equal(sc_get_text(row, "torch"), package->version))) {
        const char *install = sc_index_command(arena, package, pins, sc_get_text(row, "index"));
        sc_strings old = wheels_of_other_cuda(arena, package, sc_cuda_parse(sc_get_text(row, "cuda")) / 1000);
        return old.count && !sc_is_only_tried(arena, package)
                   ? sc_format(arena, "%s && %s", sc_uninstall_command(arena, package, old), install)
                   : install;
    }
    const char *gpu = sc_fact_of(finding, "gpu").text, *mark = strstr(package->name, "-cuda1");
    /* cupy-cuda13x is cupy-cuda12x there. */
    if (!gpu && mark && mark[strlen("-cuda1")])
        return sc_search_command(arena, package,
                                 sc_format(arena, "%.*s-cuda%u%s in place of %s", (int)(mark - package->name),
                                           package->name, driver->cuda / 1000, mark + strlen("-cuda12"),
                                           package->name));
    return sc_search_command(
        arena, package,
        gpu ? sc_format(arena, "a build of %s that supports %s", package->name, gpu)
            : sc_format(arena, "a build of %s for CUDA %u", package->name, driver->cuda / 1000));
}

/* NVIDIA's table of forward compatibility has the branches that it still supports. */
static const char *compat_for(sc_arena *arena, const sc_driver *driver, unsigned cuda)
{
    static const char *branches[] = {"535", "550", "565", "570", "575"};
    bool would_do = cuda == 13000 && sc_has_forward_compatible_gpus(arena, driver) == SC_YES &&
                    sc_contains((sc_strings){branches, SC_COUNT(branches)},
                                sc_format(arena, "%u", sc_driver_branch(driver)));
    return would_do ? "cuda-compat-13-0" : NULL;
}

static bool has_fault(const symcheck_report *report, const sc_package *package, unsigned fault)
{
    SC_EACH (finding, report->findings)
        if ((*finding)->fault == fault && (*finding)->effect == SC_FAILS &&
            sc_equal(sc_fact_of(*finding, "package").text, package->name))
            return true;
    return false;
}

void sc_offer_builds(symcheck_report *report, const sc_model *model, const sc_environment *environment)
{
    sc_arena *arena = report->arena;
    const sc_driver *driver = &model->target->driver;
    const sc_catalog *catalog = sc_catalog_at(arena, model->target->catalogs, environment->site, SC_PIP);
    sc_map commands = {0};
    SC_EACH (at, report->findings) {
        sc_finding *finding = *at;
        const char *name = sc_fact_of(finding, "package").text;
        bool is_too_new = finding->fault == SC_NEEDS_NEWER_CUDA;
        const sc_package *package = name && finding->effect == SC_FAILS &&
                                            (is_too_new || finding->fault == SC_NO_KERNELS) &&
                                            environment->prefix
                                        ? sc_installed(catalog, name)
                                        : NULL;
        if (!package || sc_fact_of(finding, "command").text)
            continue;
        /* Its companions follow torch. */
        const sc_package *torch = sc_installed(catalog, "torch");
        if (torch && sc_list_has_package(sc_requirement_closure(arena, package, false), torch) &&
            has_fault(report, torch, finding->fault))
            package = torch;
        const char *key =
            sc_format(arena, "%s %s", package->name, is_too_new ? "" : sc_fact_of(finding, "gpu").text);
        if (!sc_map_get(&commands, key))
            sc_map_set(arena, &commands, key, other_build(arena, driver, package, finding));
        sc_add_facts(finding, SC_FACTS({"command", sc_map_get(&commands, key)},
                                       {"compat_package",
                                        is_too_new ? compat_for(arena, driver, finding->needs_cuda) : NULL}));
    }
}

static const char *options_for(sc_arena *arena, const sc_model *model)
{
    const symcheck_target *settings = model->command->settings;
    const sc_driver *driver =
        model->target->node_driver ? model->target->node_driver : &model->target->driver;
    sc_strings gpus = {0}, drivers = {0};
    SC_EACH (gpu, driver->gpus)
        sc_add_once(arena, &gpus, sc_gpu_name(arena, gpu->arch));
    if (driver->cuda)
        SC_PUSH(arena, drivers, sc_driver_version(arena, driver));
    SC_EACH (node, settings->drivers)
        sc_add_once(arena, &drivers, sc_driver_version(arena, &node->driver));
    if (driver->probed)
        return "";
    sc_sort(gpus);
    sc_sort(drivers);
    return sc_format(arena, "%s%s%s%s", gpus.count ? " --arch " : "", sc_join(arena, gpus, ","),
                     drivers.count ? " --driver " : " --no-probe", sc_join(arena, drivers, ","));
}

void sc_aim_searches(symcheck_report *report, const sc_model *model)
{
    const char *options = NULL;
    SC_EACH (finding, report->findings)
        SC_EACH (fact, (*finding)->facts)
            if (fact->text && sc_starts(fact->text, "symcheck fix ")) {
                options =
                    options ? options
                            : sc_format(report->arena, "%s  # %sit looks", options_for(report->arena, model),
                                        model->target->root ? "run this inside the image; " : "");
                fact->text = strstr(fact->text, options)
                                 ? fact->text
                                 : sc_replace(report->arena, fact->text, "  # it looks", options);
            }
}
