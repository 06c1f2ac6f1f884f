/* Will these modules link, and launch? And the load that follows a yes. */
#include "commands/modules.h"
#include "cuda/judge.h"

typedef struct checking {
    symcheck_request request;
    const char *problem; /* with the request */
    bool loads;
    symcheck_loaded *loaded;

    sc_command *command;
    sc_modules modules;
    sc_device_code *codes; /* beside the modules; NULL where device code is not checked */
    sc_resolution *resolution;
} checking;

static bool uses_cuda(const checking *job, sc_arena *arena)
{
    for (size_t i = 0; i < job->modules.count; i++) {
        const sc_dso *dso = job->modules.at[i]->file->is.dso;
        sc_strings needs = sc_module_needs(arena, job->modules.at[i]);
        SC_EACH (need, needs)
            if (sc_glob("*cuda[A-Z_]*", *need) || sc_is_driver_function(*need))
                return true;
        if (job->codes[i].bundles.count || (dso && sc_contains(dso->needed, SC_LIBCUDA)))
            return true;
    }
    return !job->modules.count;
}

static void check_launch(const checking *job, sc_diagnosis *diagnosis, sc_target *target)
{
    symcheck_report *report = diagnosis->report;
    bool needs_jit = false;
    /* A snapshot is probed without being asked, so there a host module need not have a GPU. */
    if (target->driver.probed)
        sc_check_driver(diagnosis,
                        !target->snapshot || uses_cuda(job, report->arena) ? SYMCHECK_ERROR : SYMCHECK_NOTE);
    for (size_t i = 0, first_bundle = 0; i < job->modules.count;
         first_bundle += job->codes[i++].bundles.count) {
        report->modules.at[i]->images = sc_list_images(report->arena, &job->codes[i]);
        needs_jit |= sc_check_device_code(report, target, &job->codes[i], first_bundle);
    }
    if (needs_jit)
        sc_check_driver_library(diagnosis, SC_PTX_COMPILER, SYMCHECK_ERROR, "it needs to compile this PTX");
    sc_check_floors(diagnosis);
    if (!job->modules.count)
        sc_check_package_floors(report, target,
                                sc_packages_in(report->arena, target->tree, sc_sites(report->arena, target)));
    if (target->driver.probed)
        sc_driver_store(sc_set_new(report->sections, "driver", SC_OBJECT), &target->driver);
}

static const char *summary_of(const symcheck_report *report)
{
    if (!report->modules.count)
        return "the search path and the machine, with no module";
    size_t resolved = 0, images = 0;
    SC_EACH (need, report->needs)
        resolved += need->shown.provider != NULL;
    SC_EACH (module, report->modules)
        images += (*module)->images ? (*module)->images->members.count : 0;
    sc_arena *arena = report->arena;
    return sc_format(arena, "%s, %zu of %s resolved%s",
                     report->modules.count == 1 ? report->modules.at[0]->path
                                                : sc_counted(arena, report->modules.count, "module"),
                     resolved, sc_counted(arena, report->needs.count, "symbol"),
                     images ? sc_format(arena, ", %s", sc_counted(arena, images, "device image")) : "");
}

static void check_target(symcheck_report *report, sc_target *target, void *context)
{
    checking *job = context;
    sc_arena *arena = report->arena;
    sc_setup *setup = SC_NEW(arena, sc_setup);
    *setup = sc_command_setup(job->command, target);
    setup->defines = job->request.defines;
    setup->context = job->request.context;
    setup->foreign_linker = job->request.foreign_linker;
    sc_resolution *resolution = job->resolution = sc_setup_resolve(arena, setup, job->modules);
    sc_diagnosis diagnosis = sc_setup_diagnosis(report, setup, resolution);
    sc_report_bindings(report, resolution);
    sc_diagnose(&diagnosis);
    sc_check_entry_points(report, job->modules, job->request.entries);
    sc_report_stand_ins(report, setup);
    sc_report_mistyped(report, target);
    sc_link_check(report, resolution, &job->command->link);
    if (job->request.why)
        sc_trace(report, resolution, job->request.why);
    if (job->codes)
        check_launch(job, &diagnosis, target);
    report->summary = summary_of(report);
}

static void read_device_code(checking *job)
{
    sc_command *command = job->command;
    bool wanted =
        command->probes || command->settings->snapshots.count || sc_target_has_device(&command->target);
    SC_EACH (module, job->modules)
        wanted |= !(*module)->machine && !(*module)->objects.count && (*module)->file->is.kind != SC_ARCHIVE;
    if (!wanted)
        return;
    job->codes = sc_alloc(command->arena, job->modules.count, sizeof *job->codes);
    for (size_t i = 0; i < job->modules.count; i++)
        job->codes[i] = sc_device_code_of(command->arena, job->modules.at[i]);
    sc_probe_driver(command->arena, command, &command->target, job->codes, job->modules.count);
    for (size_t i = 0; i < job->modules.count; i++)
        sc_examine_device_code(command->arena, &command->target, &job->codes[i]);
}

/* A mapped file shows what is written to it, so a verdict holds only if the file stayed as it was. */
static void confirm_unchanged(const checking *job)
{
    sc_arena *arena = job->command->arena;
    bool changed = false;
    SC_EACH (module, job->modules)
        changed |= (*module)->place.path && sc_has_changed(arena, (*module)->place, (*module)->file);
    if (!job->command->settings->snapshots.count)
        SC_EACH (source, job->resolution->sources)
            changed |= (*source)->bound && sc_has_changed(arena, (*source)->place, (*source)->file);
    if (changed)
        sc_fail(arena, sc_file_changed);
}

static void load(checking *job)
{
    symcheck_report *report = job->command->report;
    sc_settle(job->command->settings, report);
    if (!symcheck_report_ok(report))
        return;
    SC_EACH (need, report->needs)
        if (!need->shown.provider && sc_equal(need->fails, sc_when(false))) {
            sc_report_bad_input(report, need->shown.name,
                                "a policy cannot make a module load while a symbol is unresolved");
            return;
        }
    job->loaded = sc_load(report, job->resolution);
}

static void check(sc_command *command, void *context)
{
    checking *job = context;
    job->command = command;
    if (job->loads && (command->target.root || command->settings->snapshots.count))
        job->problem = "code can be loaded only on this machine, not in a sysroot or a snapshot";
    if (job->problem) {
        sc_report_bad_input(command->report, "the request", job->problem);
        return;
    }
    if (job->request.foreign_linker)
        command->link.left_out = "another JIT will link it";
    else if (job->loads && !command->link.isolation.wanted)
        command->link.left_out = "the load links it";
    if (!sc_read_modules(command, &job->request, &job->modules))
        return;
    read_device_code(job);
    sc_for_each_target(command, check_target, job);
    confirm_unchanged(job);
    if (job->loads)
        load(job);
}

static checking checking_of(const symcheck_request *request)
{
    checking job = {0};
    /* The first release's size. A later caller's further members are options that this one cannot honour. */
    if (!request || request->size < offsetof(symcheck_request, foreign_linker) + sizeof(bool))
        return (checking){.problem = "its size member is not set"};
    for (size_t at = sizeof *request; at < request->size; at++)
        if (((const char *)request)[at])
            job.problem = "it uses a member that this release of symcheck does not have";
    memcpy(&job.request, request, SC_MIN(request->size, sizeof *request));
    if (job.request.module_count && !job.request.modules)
        job.problem = "it counts modules and holds none";
    return job;
}

symcheck_report *symcheck_check(symcheck_target *settings, const symcheck_request *request)
{
    checking job = checking_of(request);
    return sc_run_command(settings, check, &job);
}

static symcheck_report *check_one(symcheck_target *settings, symcheck_module module, const char *entry)
{
    return symcheck_check(settings, &(symcheck_request){sizeof(symcheck_request), &module, 1,
                                                        .entries = (const char *const[]){entry, NULL}});
}

symcheck_report *symcheck_check_file(symcheck_target *settings, const char *path, const char *entry)
{
    return check_one(settings, (symcheck_module){path ? path : "", NULL, 0}, entry);
}

symcheck_report *symcheck_check_buffer(symcheck_target *settings, const char *name, const void *data,
                                       size_t size, const char *entry)
{
    return check_one(settings, (symcheck_module){name, data ? data : "", data ? size : 0}, entry);
}

symcheck_loaded *symcheck_load(symcheck_target *settings, const symcheck_request *request,
                               symcheck_report **report)
{
    checking job = checking_of(request);
    job.loads = true;
    symcheck_report *own = sc_run_command(settings, check, &job);
    if (!symcheck_report_ok(own)) {
        symcheck_loaded_close(job.loaded);
        job.loaded = NULL;
    }
    if (report)
        *report = own;
    else
        symcheck_report_free(own);
    return job.loaded;
}
