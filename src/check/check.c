#include "check/check.h"

#include "check/diagnose/diagnosers.h"
#include "core/base/limits.h"

static sc_module module_at(sc_command *command, const symcheck_module *given)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_module module = {.name = sc_dup(arena, given->name ? given->name : "the buffer"),
                        .place.tree = target->local,
                        .stands_alone = true};
    if (given->data) {
        module.file = sc_file_of(arena, given->size > SC_MAX_FILE_SIZE
                                            ? (sc_contents){.kind = SC_TOO_LARGE}
                                            : sc_identify(arena, (sc_bytes){given->data, given->size}));
        return module;
    }
    module.place = sc_target_place(arena, target, module.name);
    /* A module may be built here for an image that does not hold it yet. */
    if (!sc_exists(arena, module.place.tree, module.place.path))
        module.place = (sc_place){target->local, sc_absolute(arena, module.name)};
    module.file = sc_open(arena, module.place.tree, module.place.path);
    return module;
}

static void report_unreadable(symcheck_report *report, const sc_module *module, const char *problem)
{
    problem = sc_format(report->arena, "it %s", problem);
    if (module->file->is.kind == SC_TOO_LARGE)
        sc_report_too_large(report, module->name, problem);
    else
        sc_add_facts(sc_report_bad_input(report, module->name, problem),
                     SC_FACTS({"remedy", sc_remedy(&module->file->is)}));
}

static void check_machines(const sc_command *command, sc_modules modules)
{
    symcheck_report *report = command->report;
    sc_arena *arena = report->arena;
    const sc_module *first = NULL;
    SC_EACH (at, modules) {
        const sc_module *module = *at;
        if (!first && module->machine)
            first = module;
        if (command->target.this_process && module->file->is.dso && module->machine != SC_NATIVE_MACHINE)
            sc_report_bad_input(report, module->name,
                                sc_format(arena, "it is built for %s, and this process for %s",
                                          sc_machine_name(arena, module->machine),
                                          sc_machine_name(arena, SC_NATIVE_MACHINE)));
        else if (module->machine && module->machine != first->machine)
            sc_report_bad_input(report, module->name,
                                sc_format(arena, "it is built for %s, and %s for %s; check them apart",
                                          sc_machine_name(arena, module->machine), first->name,
                                          sc_machine_name(arena, first->machine)));
    }
}

static sc_modules read_modules(sc_command *command, const symcheck_request *request)
{
    sc_arena *arena = command->arena;
    sc_module_list found = {0};
    for (size_t i = 0; i < request->module_count; i++) {
        sc_module module = module_at(command, &request->modules[i]);
        if (module.file->is.kind != SC_ZIP || !sc_open_model_package(command, &module, &found))
            SC_PUSH(arena, found, module);
    }
    sc_modules modules = {0};
    sc_map given = {0};
    SC_EACH (module, found) {
        if (sc_map_get(&given, sc_address_key(arena, module->file)))
            continue;
        module->cache = sc_cache_of(arena, &command->target, module->place);
        const char *problem = sc_read_module(arena, command, module);
        if (problem) {
            report_unreadable(command->report, module, problem);
            continue;
        }
        sc_map_set(arena, &given, sc_address_key(arena, module->file), module);
        SC_PUSH(arena, modules, module);
    }
    if (request->needs && *request->needs)
        SC_PUSH(arena, modules, sc_module_of_names(arena, "the module", request->needs));
    check_machines(command, modules);
    return modules;
}

static bool uses_cuda(sc_arena *arena, const sc_job *job)
{
    for (size_t i = 0; i < job->modules.count; i++) {
        const sc_dso *dso = job->modules.at[i]->file->is.dso;
        SC_EACH (need, sc_module_needs(arena, job->modules.at[i]))
            if (sc_glob("*cuda[A-Z_]*", *need) || sc_cuda_of_function(*need))
                return true;
        if (job->codes[i].bundles.count || (dso && sc_contains(dso->needed, SC_LIBCUDA)))
            return true;
    }
    return !job->modules.count;
}

static const char *summary_of(const symcheck_report *report, const sc_target *target)
{
    if (!report->modules.count)
        return "the search path and the machine; no module was given";
    size_t resolved = 0, images = 0, bare = 0;
    SC_EACH (need, report->needs)
        resolved += need->shown.provider != NULL;
    SC_EACH (module, report->modules) {
        size_t own = (*module)->images ? (*module)->images->members.count : 0;
        images += own;
        bare += !own && target->driver.gpus.count;
    }
    sc_arena *arena = report->arena;
    const char *modules = report->modules.count == 1 ? report->modules.at[0]->path
                                                     : sc_counted(arena, report->modules.count, "module");
    return sc_format(arena, "%s, %zu of %s resolved%s%s%s", modules, resolved,
                     sc_counted(arena, report->needs.count, "symbol"),
                     images ? sc_format(arena, ", %s", sc_counted(arena, images, "device image")) : "",
                     bare ? ", no device code" : "",
                     bare && images ? sc_format(arena, " in %s", sc_counted(arena, bare, "module")) : "");
}

/* A mapped file shows what is written to it, so a verdict holds only if the file stayed as it was. */
static void confirm_unchanged(sc_arena *arena, const sc_job *job)
{
    bool changed = false;
    SC_EACH (module, job->modules)
        changed |= (*module)->place.path && sc_has_changed(arena, (*module)->place, (*module)->file);
    SC_EACH (source, job->resolution->sources)
        changed |= (*source)->bound && sc_has_changed(arena, (*source)->place, (*source)->file);
    if (changed)
        sc_fail(arena, sc_file_changed);
}

/* With no module, the question is whether this stack fits the machine. */
static void check_stack(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_resolution *resolution)
{
    sc_arena *arena = report->arena;
    sc_packages installed = sc_packages_in(arena, target->tree, sc_sites(arena, target));
    const char *flavour = NULL;
    SC_EACH (source, resolution->sources)
        if (!flavour && (*source)->opening)
            flavour = sc_flavour_name(arena, target, (*source)->place);
    sc_check_package_floors(report, target, installed);
    if (installed.count)
        sc_judge_stack(report, command, target, (sc_place){target->tree, installed.at[0].site});
    sc_check_known_issues(report, target, installed, flavour);
}

void sc_check_on(symcheck_report *report, sc_target *target, sc_job *job)
{
    sc_arena *arena = report->arena;
    job->setup.target = target;
    sc_run_pipeline(report, job);
    /* A snapshot is probed without being asked, so there a host module need not have a GPU. */
    sc_check_machine(report, job, !target->snapshot || uses_cuda(arena, job) ? SC_FAILS : SC_HARMLESS);
    if (!job->modules.count && job->codes)
        check_stack(report, job->command, target, job->resolution);
    if (target->driver.probed)
        sc_driver_store(sc_set_new(report->sections, "driver", SC_OBJECT), &target->driver);
    report->searched = sc_places_searched(job->resolution);
    report->summary = summary_of(report, target);
    confirm_unchanged(arena, job);
}

static symcheck_loaded *load(symcheck_report *report, const sc_resolution *resolution,
                             const symcheck_request *given)
{
    if (sc_report_status(report) != SYMCHECK_OK)
        return NULL;
    SC_EACH (need, report->needs)
        if (!need->shown.provider && !need->at_call) {
            sc_report_bad_input(report, need->shown.name,
                                "a policy cannot make a module load while a symbol is unresolved");
            return NULL;
        }
    sc_load_result result = sc_load(report->arena, resolution, given);
    if (!result.loaded)
        sc_report_link_failure(report, &result.link);
    return result.loaded;
}

static sc_executor executor_of(const sc_command *command, const sc_check_request *request)
{
    const symcheck_request *given = &request->given;
    sc_executor executor = {
        .defined = &command->settings->defined,
        .defines = given->defines,
        .context = given->context,
        .earlier = given->earlier,
        .is_symcheck_load = request->loaded || given->needs_are_missing,
        .is_foreign = given->foreign_linker,
        .hides_its_symbols = given->foreign_linker && given->module_count && !given->defines,
    };
    for (size_t i = 0; i < given->definition_count; i++)
        sc_map_set(command->arena, &executor.addresses, given->definitions[i].name,
                   given->definitions[i].address);
    return executor;
}

void sc_check_command(sc_command *command, const sc_check_request *request)
{
    const symcheck_request *given = &request->given;
    bool has_fleet = sc_has_fleet(command);
    const char *problem = request->problem;
    if (request->loaded && (command->target.root || has_fleet))
        problem = "code can be loaded only on this machine, not in a sysroot, a snapshot or a fleet";
    if (problem) {
        sc_report_bad_input(command->report, "the request", problem);
        return;
    }
    /* What the JIT has not found is not in this process, whatever a host usually has. */
    command->target.this_process |=
        given->needs_are_missing && !command->target.root && !command->settings->snapshots.count;
    if (given->foreign_linker)
        command->link.left_out = SC_LINK_LEFT_TO_JIT;
    else if (request->loaded && (!command->link.isolation.wanted || command->link.left_out != SC_LINKED))
        command->link.left_out = SC_LINK_LEFT_TO_LOAD;
    command->link.refuses_hooks = given->needs_are_missing && !given->takes_members;

    sc_job job = sc_job_on(command, &command->target, read_modules(command, given));
    if (command->report->bad_input)
        return;
    bool has_code = false;
    SC_EACH (module, job.modules)
        has_code |= (*module)->objects.count && !(*module)->names_only;
    if (command->link.left_out == SC_LINKED && !has_fleet && has_code)
        sc_expect_link(command->arena, &command->link.isolation);
    job.entries = given->entries;
    job.why = given->why;
    job.setup.executor = executor_of(command, request);
    if (command->probes || has_fleet) {
        sc_read_device_code(command->arena, &job);
        sc_probe_driver(command->arena, command, &command->target, job.codes, job.modules.count);
    }

    if (has_fleet) {
        sc_check_fleet(command, &job);
        return;
    }
    sc_check_on(command->report, &command->target, &job);
    if (request->loaded)
        *request->loaded = load(command->report, job.resolution, given);
}
