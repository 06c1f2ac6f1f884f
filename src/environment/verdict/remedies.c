#include "environment/verdict/judge.h"

#include "check/packages/installer.h"
#include "core/knowledge/packages.h"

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
        hardware->newest_gpu = SC_MAX(hardware->newest_gpu, gpu->arch);
    }
}

/* A fix must serve all the nodes, and is then the same on each. */
typedef struct nodes {
    sc_hardware hardware;
    sc_strings gpus;
    const char *oldest_driver; /* what runs on it runs on the others */
} nodes;

static void add_node(sc_arena *arena, nodes *all, const sc_driver *driver)
{
    sc_add_hardware(&all->hardware, driver);
    SC_EACH (gpu, driver->gpus)
        sc_add_once(arena, &all->gpus, sc_gpu_name(arena, gpu->arch));
    const char *version = driver->cuda ? sc_driver_version(arena, driver) : NULL;
    if (version && (!all->oldest_driver || sc_version_compare(version, all->oldest_driver) < 0))
        all->oldest_driver = version;
}

static nodes all_nodes(sc_arena *arena, const sc_model *model)
{
    sc_map *memory = model->memory ? model->memory : &(sc_map){0};
    if (!sc_map_get(memory, "nodes")) {
        nodes *stated = SC_MAP_ENTRY(model->arena, memory, "nodes", nodes);
        SC_EACH (node, model->command->settings->drivers)
            add_node(model->arena, stated, &node->driver);
        SC_EACH (node, model->command->settings->nodes)
            add_node(model->arena, stated, &node->driver);
    }
    nodes all = *(nodes *)sc_map_get(memory, "nodes");
    all.gpus = sc_dup_all(arena, all.gpus);
    add_node(arena, &all, model->target->node_driver ? model->target->node_driver : &model->target->driver);
    return all;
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
    sc_hardware hardware = all_nodes(arena, model).hardware;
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
    bool would_do = cuda == 13000 && sc_has_forward_compatible_gpus(arena, driver) == SC_YES &&
                    sc_contains(SC_STRINGS("535", "550", "565", "570", "575"),
                                sc_format(arena, "%u", sc_driver_branch(driver)));
    return would_do ? "cuda-compat-13-0" : NULL;
}

/* What is built against a framework follows it. */
static const sc_package *package_to_replace(const symcheck_report *report, const sc_package *package,
                                            sc_fault_type fault)
{
    SC_EACH (each, sc_requirement_closure(report->arena, package, false))
        if (sc_package_is((*each)->name, SC_FRAMEWORK))
            SC_EACH (finding, report->findings)
                if ((*finding)->fault == fault && (*finding)->effect == SC_FAILS &&
                    sc_equal(sc_fact_of(*finding, "package").text, (*each)->name))
                    package = *each;
    return package;
}

void sc_offer_builds(symcheck_report *report, const sc_model *model, const sc_environment *environment)
{
    sc_arena *arena = report->arena;
    sc_map commands = {0};
    SC_EACH (at, report->findings) {
        sc_finding *finding = *at;
        bool is_too_new = finding->fault == SC_NEEDS_NEWER_CUDA;
        if (!environment->prefix || finding->effect != SC_FAILS ||
            !(is_too_new || finding->fault == SC_NO_KERNELS))
            continue;
        const char *name = sc_fact_of(finding, "package").text, *gpu = sc_fact_of(finding, "gpu").text;
        const sc_package *package = name ? sc_installed(sc_catalog_of(model, environment->site), name) : NULL;
        if (!package || sc_fact_of(finding, "command").text)
            continue;
        const char *key = sc_format(arena, "%s %s", name, is_too_new ? "" : gpu),
                   *compat =
                       is_too_new ? compat_for(arena, &model->target->driver, finding->needs_cuda) : NULL;
        if (!sc_map_get(&commands, key))
            sc_map_set(arena, &commands, key,
                       other_build(arena, model, package_to_replace(report, package, finding->fault), gpu));
        sc_add_facts(finding, SC_FACTS({"command", sc_map_get(&commands, key)}, {"compat_package", compat}));
    }
}

static const char *options_for(sc_arena *arena, const sc_model *model)
{
    sc_buffer targets = {.arena = arena};
    SC_EACH (path, model->command->settings->target_files)
        sc_putf(&targets, " --target %s", sc_shell_word(arena, *path));
    const sc_target *target = model->target;
    if (targets.size || (target->node_driver ? target->node_driver : &target->driver)->probed)
        return sc_buffer_text(&targets);
    nodes all = all_nodes(arena, model);
    sc_sort(all.gpus);
    return sc_format(arena, "%s%s%s%s", all.gpus.count ? " --arch " : "", sc_join(arena, all.gpus, ","),
                     all.oldest_driver ? " --driver " : " --no-probe",
                     all.oldest_driver ? all.oldest_driver : "");
}

void sc_aim_searches(symcheck_report *report, const sc_model *model)
{
    sc_arena *arena = report->arena;
    SC_EACH (finding, report->findings)
        SC_EACH (fact, (*finding)->facts) {
            if (!sc_after(fact->text, "symcheck fix "))
                continue;
            sc_buffer options = {.arena = arena};
            sc_put(&options, options_for(arena, model));
            SC_EACH (module, model->command->settings->imports)
                sc_putf(&options, " --import %s", sc_shell_word(arena, *module));
            if (sc_severity(*finding) != SYMCHECK_ERROR)
                sc_putf(&options, " --fail-on %s", (*finding)->cause.id);
            sc_putf(&options, "  # %s" SC_LOOKS_FOR, model->target->root ? "inside the image; " : "");
            if (!strstr(fact->text, options.data))
                fact->text = sc_replace(arena, fact->text, "  # " SC_LOOKS_FOR, options.data);
        }
}
