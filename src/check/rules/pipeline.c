#include "check/rules/pipeline.h"

#include "check/diagnose/diagnosers.h"

/* IR is compiled for the link, and to find the device code among its data. */
static sc_compiler compiler_of(const sc_command *command)
{
    bool wants_code = command->link.left_out != SC_LINK_NOT_WANTED || command->probes ||
                      command->settings->snapshots.count || sc_target_has_device(&command->target);
    return sc_orc_compiler(&command->link.isolation, wants_code ? SC_IR_CODE : SC_IR_DECLARATIONS);
}

sc_job sc_job_on(const sc_command *command, sc_target *target, sc_modules modules)
{
    return (sc_job){command, {target, compiler_of(command), {&command->settings->defined}}, modules};
}

/* A library that others link with may hold images and instructions that it never loads or runs. */
static bool is_installed(sc_arena *arena, const sc_target *target, const sc_module *module)
{
    const sc_dso *dso = module->file->is.dso;
    const char *path = module->place.path;
    if (!dso || (dso->soname && strstr(dso->soname, ".so.")))
        return dso;
    return path && (sc_site_above(arena, path) ||
                    sc_is_default_directory(sc_abi_of(module->file->is.machine), sc_dirname(arena, path)) ||
                    sc_package_of(arena, target->catalogs, module->place, NULL));
}

const char *sc_read_module(sc_arena *arena, const sc_command *command, sc_module *module)
{
    module->stands_alone =
        !module->file->is.dso || (module->stands_alone && !is_installed(arena, &command->target, module));
    const char *problem = sc_module_read(arena, compiler_of(command), module);
    sc_kind kind = module->file->is.kind;
    if (problem || (kind != SC_CUBIN && kind != SC_PTX))
        return problem;
    problem = (kind == SC_PTX ? sc_read_ptx : sc_read_cubin)(arena, sc_bytes_of(arena, module->file)).problem;
    return problem ? sc_format(arena, "is a broken file (%s)", problem) : NULL;
}

/* None stands for any. */
static sc_gpus gpus_asked_about(sc_arena *arena, const sc_job *job)
{
    const symcheck_target *settings = job->command->settings;
    sc_gpus gpus = {0};
    /* A probe that is still to come may add any. */
    if (job->command->probes && !job->setup.target->driver.probed)
        return gpus;
    SC_APPEND(arena, gpus, (job->only_summarises ? &settings->target : job->setup.target)->driver.gpus);
    SC_EACH (node, settings->nodes)
        SC_EACH (gpu, node->driver.gpus)
            sc_add_gpu_once(arena, &gpus, (sc_gpu){.arch = gpu->arch});
    return gpus;
}

void sc_read_device_code(sc_arena *arena, sc_job *job)
{
    job->codes = sc_alloc(arena, job->modules.count, sizeof *job->codes);
    for (size_t i = 0; i < job->modules.count; i++) {
        const sc_module *module = job->modules.at[i];
        sc_device_code *code = &job->codes[i];
        *code = (sc_device_code){module->name, module->file->is.dso || module->file->is.kind == SC_ARCHIVE,
                                 module->stands_alone || !is_installed(arena, job->setup.target, module)};
        /* A package for Arm may carry files for x86-64 too, and never loads them. */
        code->has_x86_host =
            (uint16_t)module->machine == EM_X86_64 && job->setup.target->machine != EM_AARCH64;
        sc_bytes stored = module->file->outline.device_code;
        if (stored.size && !code->stands_alone && !(job->command->settings->flags & SYMCHECK_LOAD_IMAGES)) {
            sc_restore_device_code(arena, stored, code);
            continue;
        }
        sc_contents is = module->objects.count ? module->file->is : sc_contents_of(arena, module->file);
        sc_device_code_in_file(arena, &is, code);
        SC_EACH (object, module->objects)
            sc_device_code_in_elf(arena, &(*object)->elf, true, code);
        if (code->bundles.count)
            sc_examine_device_code(arena, code, gpus_asked_about(arena, job));
    }
}

void sc_resolve_job(sc_arena *arena, sc_job *job)
{
    job->resolution = sc_setup_resolve(arena, &job->setup, job->modules);
}

sc_driver sc_driver_as_set(const sc_target *target)
{
    sc_driver driver = target->driver;
    driver.forces_ptx_jit = sc_equal(sc_target_variable(target, "CUDA_FORCE_PTX_JIT"), "1");
    driver.disables_ptx_jit = sc_equal(sc_target_variable(target, "CUDA_DISABLE_PTX_JIT"), "1");
    return driver;
}

static void report_bindings(sc_diagnosis *diagnosis)
{
    sc_report_bindings(diagnosis->report, diagnosis->resolution, diagnosis->setup->is_in_tree);
}

static void check_entries_and_link(sc_diagnosis *diagnosis, sc_job *job)
{
    sc_check_entry_points(diagnosis, job->entries);
    sc_report_link(diagnosis->report, job->resolution, &job->link);
}

static void check_device_code(sc_diagnosis *diagnosis, sc_job *job)
{
    symcheck_report *report = diagnosis->report;
    if (!job->codes)
        return;
    for (size_t i = 0; i < job->modules.count; i++)
        report->modules.at[i]->images = sc_list_images(report->arena, &job->codes[i]);
    if (job->only_summarises) {
        job->floors = sc_find_floors(diagnosis, &(sc_driver){.stated = true, .cuda = 1});
        return;
    }
    sc_driver driver = sc_driver_as_set(job->setup.target);
    bool needs_jit = false;
    for (size_t i = 0, first_bundle = 0; i < job->modules.count; i++) {
        const sc_device_code *code = &job->codes[i];
        job->device = sc_judge_device_code(report, code, &driver, first_bundle);
        needs_jit |= job->device.needs_jit;
        first_bundle += code->bundles.count;
        if (code->bundles.count && !driver.gpus.count && !driver.probed)
            sc_report_add(report, &sc_cause_no_gpu_named, SC_HARMLESS, code->subject, NULL)->origin = "";
    }
    if (needs_jit)
        sc_check_driver_library(diagnosis, SC_PTX_COMPILER, SC_FAILS, NULL);
    sc_check_floors(diagnosis);
}

/* Says of each finding which file it was met in, and which package that belongs to. */
static void attribute(sc_diagnosis *diagnosis, sc_job *job)
{
    sc_arena *arena = diagnosis->arena;
    sc_map by_name = {0};
    SC_EACH (module, job->modules)
        sc_map_set(arena, &by_name, (*module)->name, *module);
    SC_EACH (at, diagnosis->report->findings) {
        sc_finding *finding = *at;
        const sc_module *module =
            job->modules.count == 1 ? job->modules.at[0] : sc_map_get(&by_name, finding->subject);
        if (!module)
            continue;
        sc_add_facts(finding, SC_FACTS({"files", .list = sc_list_of(arena, module->name)}));
        if (finding->effect != SC_HARMLESS && module->file->is.dso)
            sc_attribute(finding, sc_package_of(arena, job->setup.target->catalogs, module->place,
                                                job->setup.python.site.path));
    }
}

static const struct {
    void (*of_modules)(sc_diagnosis *diagnosis);
    void (*of_job)(sc_diagnosis *diagnosis, sc_job *job);
} rules[] = {
    {.of_modules = report_bindings},    {.of_modules = sc_diagnose},
    {.of_job = check_entries_and_link}, {.of_modules = sc_check_release_pairs},
    {.of_modules = sc_check_calls},     {.of_modules = sc_check_processor},
    {.of_job = check_device_code},      {.of_job = attribute},
};

void sc_run_pipeline(symcheck_report *report, sc_job *job)
{
    sc_arena *arena = report->arena;
    if (!job->resolution)
        sc_resolve_job(arena, job);
    job->link = sc_link_check(arena, job->resolution, &job->command->link);
    /* Device code is large, so it is read only with a GPU or a driver to judge it for, or nothing else. */
    bool wants_code = sc_target_has_device(job->setup.target);
    SC_EACH (module, job->modules)
        wants_code |= sc_is_device_code((*module)->file->is.kind);
    if (wants_code && !job->codes)
        sc_read_device_code(arena, job);

    sc_diagnosis diagnosis = sc_diagnosis_of(report, &job->setup, job->resolution);
    SC_EACH (rule, SC_ALL(rules))
        if (rule->of_job)
            rule->of_job(&diagnosis, job);
        else
            rule->of_modules(&diagnosis);
    if (job->why)
        sc_trace(report, job->resolution, job->why);
}

void sc_check_machine(symcheck_report *report, sc_job *job, sc_effect absence)
{
    const sc_target *target = job->setup.target;
    if (!job->resolution)
        sc_resolve_job(report->arena, job);
    sc_diagnosis diagnosis = sc_diagnosis_of(report, &job->setup, job->resolution);
    /* It is the kernel module that drives the GPU, whichever libcuda is loaded. */
    const sc_driver *of_kernel = target->node_driver ? target->node_driver : &target->driver;
    report->driver_version = sc_driver_version(report->arena, of_kernel);
    SC_EACH (gpu, target->driver.gpus)
        sc_add_once(report->arena, &report->gpus, sc_gpu_name(report->arena, gpu->arch));
    sc_report_mistyped(report, target);
    if (target->driver.probed || target->driver.probe_not_started ||
        (job->setup.checks_libcuda && !sc_is_windows(&job->setup.search.loader)))
        sc_check_driver(&diagnosis, absence);
    sc_check_image_on_node(report, target);
    sc_check_gpus(report, of_kernel);
}
