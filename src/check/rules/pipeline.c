#include "check/rules/pipeline.h"

#include "check/diagnose/diagnosers.h"
#include "check/rules/rules.h"
#include "gpu/images.h"
#include "gpu/judge.h"
#include "gpu/stored.h"
#include "gpu/versions.h"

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
    if (problem || !sc_is_device_code(module->file->is.kind))
        return problem;
    sc_contents is = sc_contents_of(arena, module->file);
    return sc_device_file_problem(arena, &is);
}

void sc_read_device_code(sc_arena *arena, sc_job *job)
{
    SC_VEC(unsigned) gpus = {0};
    SC_EACH (gpu, job->setup.target->driver.gpus)
        SC_PUSH(arena, gpus, gpu->arch);
    job->codes = sc_alloc(arena, job->modules.count, sizeof *job->codes);
    for (size_t i = 0; i < job->modules.count; i++) {
        const sc_module *module = job->modules.at[i];
        sc_device_code *code = &job->codes[i];
        *code = (sc_device_code){.subject = module->name,
                                 .is_library = module->file->is.dso || module->file->is.kind == SC_ARCHIVE,
                                 .stands_alone =
                                     module->stands_alone || !is_installed(arena, job->setup.target, module)};
        sc_bytes stored = module->file->outline.device_code;
        if (stored.size && !code->stands_alone && !(job->command->settings->flags & SYMCHECK_LOAD_IMAGES)) {
            sc_restore_device_code(arena, stored, code);
            continue;
        }
        sc_contents is = module->objects.count ? module->file->is : sc_contents_of(arena, module->file);
        sc_device_code_in_file(arena, &is, code);
        SC_EACH (object, module->objects)
            sc_device_code_in_elf(arena, &(*object)->elf, code);
        sc_examine_device_code(arena, code, gpus.at, gpus.count);
    }
}

void sc_resolve_job(sc_arena *arena, sc_job *job)
{
    job->resolution = sc_setup_resolve(arena, &job->setup, job->modules);
}

static bool is_set(const sc_target *target, const char *variable)
{
    return sc_equal(sc_target_variable(target, variable), "1");
}

sc_driver sc_driver_as_set(const sc_target *target)
{
    sc_driver driver = target->driver;
    driver.forces_ptx_jit = is_set(target, "CUDA_FORCE_PTX_JIT");
    driver.disables_ptx_jit = is_set(target, "CUDA_DISABLE_PTX_JIT");
    return driver;
}

static void summarise_device_code(sc_diagnosis *diagnosis, sc_job *job)
{
    const sc_driver oldest = {.stated = true, .cuda = 1};
    diagnosis->report->modules.at[0]->images = sc_list_images(diagnosis->arena, job->codes);
    job->codes[0] = sc_summarise_device_code(diagnosis->arena, job->codes);
    job->floors = sc_find_floors(diagnosis, &oldest);
}

static void judge_device_code(sc_diagnosis *diagnosis, sc_job *job)
{
    symcheck_report *report = diagnosis->report;
    sc_driver driver = sc_driver_as_set(job->setup.target);
    bool needs_jit = false;
    for (size_t i = 0, first_bundle = 0; i < job->modules.count;
         first_bundle += job->codes[i++].bundles.count) {
        const sc_device_code *code = &job->codes[i];
        report->modules.at[i]->images = sc_list_images(report->arena, code);
        sc_device_verdict verdict = sc_judge_device_code(report, code, &driver, first_bundle);
        needs_jit |= verdict.needs_jit;
        job->device = verdict;
        if (code->bundles.count && !driver.gpus.count && !driver.probed)
            sc_report_add(report, &sc_cause_no_gpu_named, SC_HARMLESS, code->subject, NULL)->origin = "";
    }
    if (needs_jit)
        sc_check_driver_library(diagnosis, SC_PTX_COMPILER, SC_FAILS, NULL);
    sc_check_floors(diagnosis);
}

/* Device code is large, so it is read only where there is a GPU or a driver to judge it for, or nothing else.
 */
static bool wants_device_stage(const sc_job *job)
{
    SC_EACH (module, job->modules)
        if (sc_is_device_code((*module)->file->is.kind))
            return true;
    return job->codes || sc_target_has_device(job->setup.target);
}

/* Says of each finding which file it was met in, and which package that belongs to. */
static void attribute(symcheck_report *report, const sc_job *job)
{
    sc_arena *arena = report->arena;
    sc_map by_name = {0};
    SC_EACH (module, job->modules)
        sc_map_set(arena, &by_name, (*module)->name, *module);
    SC_EACH (at, report->findings) {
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

void sc_run_pipeline(symcheck_report *report, sc_job *job)
{
    sc_arena *arena = report->arena;
    if (!job->resolution)
        sc_resolve_job(arena, job);
    sc_link_result link = sc_link_check(arena, job->resolution, &job->command->link);
    if (!job->codes && wants_device_stage(job))
        sc_read_device_code(arena, job);

    sc_diagnosis diagnosis = sc_diagnosis_of(report, &job->setup, job->resolution);
    sc_report_bindings(report, job->resolution, job->setup.is_in_tree);
    sc_diagnose(&diagnosis);
    /* An executor looks up the very symbol. A JIT's own loader takes a name, and makes the symbol of it. */
    const sc_executor *executor = &job->setup.executor;
    bool is_by_symbol = executor->is_symcheck_load || executor->is_foreign;
    sc_check_entry_points(report, is_by_symbol ? (sc_profiles){0} : job->setup.target->profiles, job->modules,
                          job->entries);
    sc_report_link(report, job->resolution, &link);
    sc_check_release_pairs(&diagnosis);
    sc_check_calls(report, job->resolution);
    sc_check_processor(report, job->setup.target, job->modules);
    if (job->codes && job->only_summarises)
        summarise_device_code(&diagnosis, job);
    else if (job->codes)
        judge_device_code(&diagnosis, job);
    attribute(report, job);
    if (job->why)
        sc_trace(report, job->resolution, job->why);
}

void sc_check_machine(symcheck_report *report, sc_job *job, sc_effect absence)
{
    const sc_target *target = job->setup.target;
    if (!job->resolution)
        sc_resolve_job(report->arena, job);
    sc_diagnosis diagnosis = sc_diagnosis_of(report, &job->setup, job->resolution);
    report->driver_version =
        sc_driver_version(report->arena, target->node_driver ? target->node_driver : &target->driver);
    SC_EACH (gpu, target->driver.gpus)
        sc_add_once(report->arena, &report->gpus, sc_gpu_name(report->arena, gpu->arch));
    sc_report_mistyped(report, target);
    if (target->driver.probed || target->driver.probe_not_started ||
        (job->setup.checks_libcuda && !sc_is_windows(&job->setup.search.loader)))
        sc_check_driver(&diagnosis, absence);
    sc_check_image_on_node(report, target);
    /* It is the kernel module that drives the GPU, whichever libcuda is loaded. */
    sc_check_gpus(report, target->node_driver ? target->node_driver : &target->driver);
}
