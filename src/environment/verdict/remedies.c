#include "environment/verdict/judge.h"

#include "check/packages/installer.h"
#include "core/knowledge/packages.h"
#include "gpu/driver.h"
#include "gpu/versions.h"

static unsigned least(unsigned a, unsigned b)
{
    return a && b ? SC_MIN(a, b) : a + b;
}

void sc_add_hardware(sc_hardware *hardware, const sc_driver *driver)
{
    hardware->cuda_major = least(hardware->cuda_major, driver->cuda_is_least ? 0 : driver->cuda / 1000);
    SC_EACH (gpu, driver->gpus) {
        unsigned last = sc_cuda_parse(sc_get_text(sc_gpu_row(gpu->arch), "last_cuda")) / 1000;
        hardware->cuda_major = least(hardware->cuda_major, last);
        hardware->oldest_gpu = least(hardware->oldest_gpu, gpu->arch);
        hardware->newest_gpu = gpu->arch > hardware->newest_gpu ? gpu->arch : hardware->newest_gpu;
    }
}

/* A fix must serve all the nodes, and is then the same on each. */
static sc_stated_nodes all_nodes(sc_arena *arena, const sc_model *model)
{
    const sc_target *target = model->target;
    sc_stated_nodes nodes = {0};
    SC_PUSH(arena, nodes, {NULL, target->node_driver ? *target->node_driver : target->driver});
    SC_APPEND(arena, nodes, model->command->settings->drivers);
    SC_APPEND(arena, nodes, model->command->settings->nodes);
    return nodes;
}

/* NVIDIA's wheels for two versions of CUDA write to the same paths, so the old ones must go first. */
static bool has_other_cuda(sc_arena *arena, const sc_package *package, const sc_value *row)
{
    SC_EACH (each, sc_requirement_closure(arena, package, false))
        if (sc_package_is((*each)->name, SC_GPU_RUNTIME) && !sc_is_only_tried(arena, package))
            return sc_cuda_parse((*each)->version) / 1000 != sc_cuda_parse(sc_get_text(row, "cuda")) / 1000;
    return false;
}

static const char *other_build(sc_arena *arena, const sc_model *model, const sc_package *package,
                               const char *gpu)
{
    sc_hardware hardware = {0};
    SC_EACH (node, all_nodes(arena, model))
        sc_add_hardware(&hardware, &node->driver);
    const sc_value *row = sc_is_from_conda(arena, package) ? NULL : sc_release_for(arena, package, hardware);
    sc_strings pins = sc_release_requirements(arena, package->catalog, row);
    if (row)
        return has_other_cuda(arena, package, row)
                   ? sc_search_command(arena, package, pins.at[0])
                   : sc_index_command(arena, package, pins, sc_get_text(row, "index"));
    const char *other_name = gpu ? NULL : sc_name_for_cuda(arena, package->name, hardware.cuda_major);
    if (other_name)
        return sc_search_command(arena, package,
                                 sc_format(arena, "%s in place of %s", other_name, package->name));
    return sc_search_command(
        arena, package,
        gpu ? sc_format(arena, "a build of %s that supports %s", package->name, gpu)
            : sc_format(arena, "a build of %s for CUDA %u", package->name, hardware.cuda_major));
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
        SC_EACH (each, sc_requirement_closure(arena, package, false))
            if (sc_package_is((*each)->name, SC_FRAMEWORK) && has_fault(report, *each, finding->fault))
                package = *each;
        const char *key =
            sc_format(arena, "%s %s", package->name, is_too_new ? "" : sc_fact_of(finding, "gpu").text);
        if (!sc_map_get(&commands, key))
            sc_map_set(arena, &commands, key,
                       other_build(arena, model, package, sc_fact_of(finding, "gpu").text));
        sc_add_facts(finding, SC_FACTS({"command", sc_map_get(&commands, key)},
                                       {"compat_package",
                                        is_too_new ? compat_for(arena, driver, finding->needs_cuda) : NULL}));
    }
}

static const char *options_for(sc_arena *arena, const sc_model *model)
{
    sc_buffer targets = {.arena = arena};
    SC_EACH (path, model->command->settings->target_files)
        sc_putf(&targets, " --target %s", sc_shell_word(arena, *path));
    if (targets.size)
        return targets.data;
    sc_stated_nodes nodes = all_nodes(arena, model);
    sc_strings gpus = {0};
    const char *driver = NULL;
    SC_EACH (node, nodes) {
        SC_EACH (gpu, node->driver.gpus)
            sc_add_once(arena, &gpus, sc_gpu_name(arena, gpu->arch));
        /* What runs on the oldest driver runs on the others. */
        const char *version = node->driver.cuda ? sc_driver_version(arena, &node->driver) : NULL;
        if (version && (!driver || sc_version_compare(version, driver) < 0))
            driver = version;
    }
    if (nodes.at[0].driver.probed)
        return "";
    sc_sort(gpus);
    return sc_format(arena, "%s%s%s%s", gpus.count ? " --arch " : "", sc_join(arena, gpus, ","),
                     driver ? " --driver " : " --no-probe", driver ? driver : "");
}

void sc_aim_searches(symcheck_report *report, const sc_model *model)
{
    sc_arena *arena = report->arena;
    const char *device = NULL;
    SC_EACH (finding, report->findings)
        SC_EACH (fact, (*finding)->facts) {
            if (!fact->text || !sc_starts(fact->text, "symcheck fix "))
                continue;
            sc_buffer options = {.arena = arena};
            device = device ? device : options_for(arena, model);
            sc_put(&options, device);
            SC_EACH (module, model->command->settings->imports)
                sc_putf(&options, " --import %s", sc_shell_word(arena, *module));
            if (sc_severity(*finding) != SYMCHECK_ERROR)
                sc_putf(&options, " --fail-on %s", (*finding)->cause.id);
            sc_putf(&options, "  # %s" SC_LOOKS_FOR, model->target->root ? "inside the image; " : "");
            if (!strstr(fact->text, options.data))
                fact->text = sc_replace(arena, fact->text, "  # " SC_LOOKS_FOR, options.data);
        }
}
