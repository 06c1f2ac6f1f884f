#include "environment/verdict/remedies.h"

#include "check/packages/installer.h"
#include "core/base/quote.h"
#include "core/knowledge/packages.h"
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

/* NVIDIA's wheels for two versions of CUDA write to the same paths, so the old ones must go first. */
static bool has_other_cuda(sc_arena *arena, const sc_package *package, const sc_value *row)
{
    sc_package_list closure = sc_requirement_closure(arena, package, false);
    SC_EACH (each, closure)
        if (sc_package_is((*each)->name, SC_GPU_RUNTIME) && !sc_is_only_tried(arena, package))
            return sc_cuda_parse((*each)->version) / 1000 != sc_cuda_parse(sc_get_text(row, "cuda")) / 1000;
    return false;
}

static const char *other_build(sc_arena *arena, const sc_driver *driver, const sc_package *package,
                               const sc_finding *finding)
{
    const sc_value *row =
        sc_is_from_conda(arena, package) ? NULL : sc_release_for(arena, package, sc_hardware_of(driver));
    sc_strings pins = sc_release_requirements(arena, package->catalog, row);
    if (row)
        return has_other_cuda(arena, package, row)
                   ? sc_search_command(arena, package, sc_join(arena, pins, " with "))
                   : sc_index_command(arena, package, pins, sc_get_text(row, "index"));
    const char *gpu = sc_fact_of(finding, "gpu").text, *mark = strstr(package->name, "-cuda1");
    /* NAME-cuda13x is NAME-cuda12x there. */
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
        /* What is built against a framework follows it. */
        sc_package_list closure = sc_requirement_closure(arena, package, false);
        SC_EACH (each, closure)
            if (sc_package_is((*each)->name, SC_FRAMEWORK) && has_fault(report, *each, finding->fault))
                package = *each;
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
    sc_arena *arena = report->arena;
    SC_EACH (finding, report->findings)
        SC_EACH (fact, (*finding)->facts) {
            if (!fact->text || !sc_starts(fact->text, "symcheck fix "))
                continue;
            sc_buffer options = {.arena = arena};
            sc_put(&options, options_for(arena, model));
            SC_EACH (module, model->command->settings->imports)
                sc_putf(&options, " --import %s", sc_shell_word(arena, *module));
            if (sc_severity(*finding) != SYMCHECK_ERROR)
                sc_putf(&options, " --fail-on %s", (*finding)->cause.id);
            sc_putf(&options, "  # %s" SC_LOOKS_FOR,
                    model->target->root ? "run this inside the image; " : "");
            if (!strstr(fact->text, options.data))
                fact->text = sc_replace(arena, fact->text, "  # " SC_LOOKS_FOR, options.data);
        }
}
