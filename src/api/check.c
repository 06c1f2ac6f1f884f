/* Will these modules link, and launch? And the load that follows a yes. */
#include "api/modules.h"
#include "cuda/judge.h"

typedef struct checking {
    symcheck_request request;
    const char *problem; /* with the request */
    bool loads;
    symcheck_loaded *loaded;

    sc_question *question;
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

static void check_launch(const checking *job, sc_diagnosis *diagnosis, sc_world *world)
{
    symcheck_report *report = diagnosis->report;
    bool needs_jit = false;
    /* A snapshot is probed without being asked, so there a host module need not have a GPU. */
    if (world->driver.probed)
        sc_check_driver(diagnosis,
                        !world->snapshot || uses_cuda(job, report->arena) ? SYMCHECK_ERROR : SYMCHECK_NOTE);
    for (size_t i = 0, first_bundle = 0; i < job->modules.count;
         first_bundle += job->codes[i++].bundles.count) {
        report->modules.at[i]->images = sc_list_images(report->arena, &job->codes[i]);
        needs_jit |= sc_check_device_code(report, world, &job->codes[i], first_bundle);
    }
    if (needs_jit)
        sc_check_driver_library(diagnosis, SC_PTX_COMPILER, SYMCHECK_ERROR, "it needs to compile this PTX");
    sc_check_floors(diagnosis);
    if (!job->modules.count)
        sc_check_package_floors(report, world,
                                sc_packages_in(report->arena, world->tree, sc_sites(report->arena, world)));
    if (world->driver.probed)
        sc_driver_store(sc_set_new(report->sections, "driver", SC_OBJECT), &world->driver);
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

static void check_world(symcheck_report *report, sc_world *world, void *context)
{
    checking *job = context;
    sc_arena *arena = report->arena;
    sc_stack *stack = SC_NEW(arena, sc_stack);
    *stack = sc_question_stack(job->question, world);
    stack->defines = job->request.defines;
    stack->context = job->request.context;
    stack->foreign_linker = job->request.foreign_linker;
    sc_resolution *resolution = job->resolution = sc_stack_resolve(arena, stack, job->modules);
    sc_diagnosis diagnosis = sc_stack_diagnosis(report, stack, resolution);
    sc_record(report, resolution);
    sc_diagnose(&diagnosis);
    sc_check_entries(report, job->modules, job->request.entries);
    sc_report_stand_ins(report, stack);
    sc_report_mistyped(report, world);
    sc_link_check(report, resolution, &job->question->link);
    if (job->request.why)
        sc_trace(report, resolution, job->request.why);
    if (job->codes)
        check_launch(job, &diagnosis, world);
    report->summary = summary_of(report);
}

static void read_device_code(checking *job)
{
    sc_question *question = job->question;
    bool wanted =
        question->probes || question->target->snapshots.count || sc_world_has_device(&question->world);
    SC_EACH (module, job->modules)
        wanted |= !(*module)->machine && !(*module)->objects.count && (*module)->file->is.kind != SC_ARCHIVE;
    if (!wanted)
        return;
    job->codes = sc_alloc(question->arena, job->modules.count, sizeof *job->codes);
    for (size_t i = 0; i < job->modules.count; i++)
        job->codes[i] = sc_device_code_of(question->arena, job->modules.at[i]);
    sc_probe_driver(question->arena, question, &question->world, job->codes, job->modules.count);
    for (size_t i = 0; i < job->modules.count; i++)
        sc_examine_device_code(question->arena, &question->world, &job->codes[i]);
}

/* A mapped file shows what is written to it, so a verdict holds only if the file stayed as it was. */
static void confirm_unchanged(const checking *job)
{
    sc_arena *arena = job->question->arena;
    bool changed = false;
    SC_EACH (module, job->modules)
        changed |= (*module)->place.path && sc_has_changed(arena, (*module)->place, (*module)->file);
    if (!job->question->target->snapshots.count)
        SC_EACH (source, job->resolution->sources)
            changed |= (*source)->bound && sc_has_changed(arena, (*source)->place, (*source)->file);
    if (changed)
        sc_fail(arena, sc_file_changed);
}

static void load(checking *job)
{
    symcheck_report *report = job->question->report;
    sc_settle(job->question->target, report);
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

static void check(sc_question *question, void *context)
{
    checking *job = context;
    job->question = question;
    if (job->loads && (question->world.root || question->target->snapshots.count))
        job->problem = "code can be loaded only on this machine, not in a sysroot or a snapshot";
    if (job->problem) {
        sc_report_bad_input(question->report, "the request", job->problem);
        return;
    }
    if (job->request.foreign_linker)
        question->link.left_out = "another JIT will link it";
    else if (job->loads && !question->link.isolate)
        question->link.left_out = "the load links it";
    if (!sc_read_modules(question, &job->request, &job->modules))
        return;
    read_device_code(job);
    sc_for_each_world(question, check_world, job);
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

symcheck_report *symcheck_check(symcheck_target *target, const symcheck_request *request)
{
    checking job = checking_of(request);
    return sc_ask(target, check, &job);
}

static symcheck_report *check_one(symcheck_target *target, symcheck_module module, const char *entry)
{
    return symcheck_check(target, &(symcheck_request){sizeof(symcheck_request), &module, 1,
                                                      .entries = (const char *const[]){entry, NULL}});
}

symcheck_report *symcheck_check_file(symcheck_target *target, const char *path, const char *entry)
{
    return check_one(target, (symcheck_module){path ? path : "", NULL, 0}, entry);
}

symcheck_report *symcheck_check_buffer(symcheck_target *target, const char *name, const void *data,
                                       size_t size, const char *entry)
{
    return check_one(target, (symcheck_module){name, data ? data : "", data ? size : 0}, entry);
}

symcheck_loaded *symcheck_load(symcheck_target *target, const symcheck_request *request,
                               symcheck_report **report)
{
    checking job = checking_of(request);
    job.loads = true;
    symcheck_report *own = sc_ask(target, check, &job);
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
