#include "commands/commands.h"

#include "check/diagnose/diagnosers.h"
#include "core/format/file_names.h"
#include "sources/snapshot/snapshot.h"

#include <errno.h>

/* The active environment comes first. An image may hold others, and any of them may be the one that is run.
 */
static sc_places sites_to_check(sc_arena *arena, sc_target *target)
{
    sc_places sites = {0};
    SC_EACH (site, sc_sites(arena, target))
        if (!sites.count || sc_ends(*site, "-packages"))
            SC_PUSH(arena, sites, {target->tree, *site});
    sc_selection found = {0};
    if (target->root && !target->prefixes.count)
        sc_select_sites(arena, &found, (sc_place){target->tree, "/"});
    SC_EACH (site, found.sites)
        SC_PUSH(arena, sites, site->place);
    return sites;
}

/* A library that no package owns is a root, whether or not it uses a GPU. */
static void select_unowned(sc_arena *arena, sc_target *target, sc_selection *selection)
{
    sc_selection found = {selection->excluded};
    sc_strings walked = {0};
    SC_EACH (site, selection->gpu_sites) {
        const sc_environment *environment = sc_environment_of(arena, target, *site);
        const char *top = environment->is_virtual ? environment->prefix : site->path;
        if (!sc_contains(walked, top))
            sc_select_path(sc_report_in(arena), &found, (sc_place){site->tree, top}, top);
        SC_PUSH(arena, walked, top);
    }
    selection->sources = found.sources;
    SC_EACH (item, found.items)
        if (item->place.tree == target->tree && sc_is_library_name(item->name) &&
            !sc_owners_of(arena, target->catalogs, item->place, item->site.path))
            SC_PUSH(arena, selection->items, *item);
}

static void check_machine(symcheck_report *report, const sc_command *command, sc_target *target)
{
    sc_job machine = sc_job_on(command, target, (sc_modules){0});
    machine.setup.executor.is_foreign = machine.setup.only_looks = machine.setup.checks_libcuda = true;
    sc_resolve_job(report->arena, &machine);
    sc_diagnosis diagnosis = sc_diagnosis_of(report, &machine.setup, machine.resolution);
    sc_diagnose(&diagnosis);
    /* A build machine is sound without a driver. */
    sc_check_machine(report, &machine, SC_MAY_FAIL);
    sc_check_driver_library(&diagnosis, SC_PTX_COMPILER, SC_MAY_FAIL, NULL);
    sc_check_floors(&diagnosis);
}

/* Returns how many files were hashed. */
static size_t hash_jits(symcheck_report *report, const sc_model *model, size_t *packages)
{
    sc_map judged = {0};
    SC_EACH (file, model->files)
        if (file->report)
            SC_EACH (finding, file->report->findings)
                if ((*finding)->cause.code == SC_PACKAGE_DAMAGED ||
                    (!file->file && (*finding)->fault == SC_FILE_DAMAGED))
                    sc_map_add(report->arena, &judged, file->item->place.path, file);
    size_t files = 0;
    SC_EACH (selected, model->environments) {
        *packages += (*selected)->jits->own.count;
        files += sc_check_records(report, model->target->tree, (*selected)->jits->own, &judged);
    }
    return files;
}

/* The stack that is shown is the first that has anything for a GPU. */
static const sc_selected_environment *environment_to_show(const sc_model *model)
{
    SC_EACH (selected, model->environments) {
        const sc_jits *jits = (*selected)->jits;
        SC_EACH (package, (*selected)->packages)
            if (sc_map_get(&model->gpu_packages, (*package)->directory) &&
                !sc_get(jits->packages, (*package)->name))
                sc_set_text(jits->packages, (*package)->name, (*package)->version);
        if (jits->packages->members.count || jits->runtimes->members.count || jits->compilers->members.count)
            return *selected;
    }
    return model->environments.at[0];
}

static sc_jits describe_stack(symcheck_report *report, const sc_model *model)
{
    sc_arena *arena = report->arena;
    sc_target target = *model->target;
    const sc_selected_environment *shown = environment_to_show(model);
    target.sites = shown == model->environments.at[0] ? target.sites : shown->sites;
    sc_jits jits = *shown->jits;
    sc_value *stack = sc_set_new(report->sections, "stack", SC_OBJECT);
    sc_sort(jits.flavours);
    sc_set_text(stack, "flavour", jits.flavour);
    sc_set(stack, "compiler", jits.compilers);
    sc_set(stack, "runtime", jits.runtimes);
    sc_driver_store(sc_set_new(stack, "driver", SC_OBJECT), &target.driver);
    sc_set_strings(stack, "flavours", jits.flavours);
    sc_set(stack, "packages", jits.packages);
    sc_list_cuda_libraries(report, &target, stack);
    sc_set(stack, "system", sc_describe_system(arena, &target));
    sc_value *variables = sc_set_new(stack, "variables", SC_OBJECT);
    SC_EACH (variable, sc_variables_read(arena, &target))
        sc_set_text(variables, variable->name, variable->value);
    sc_set_strings(stack, "environment", target.sites);
    return jits;
}

static bool has_libraries(const sc_model *model)
{
    SC_EACH (selected, model->environments)
        SC_EACH (site, (*selected)->is->sites)
            if (sc_catalog_of(model, *site)->libraries.count)
                return true;
    return false;
}

void sc_doctor(symcheck_report *report, const sc_command *command, sc_target *target)
{
    sc_arena *arena = report->arena;
    sc_selection selection = {command->settings->excluded, .gpu_sites = sites_to_check(arena, target)};
    select_unowned(arena, target, &selection);
    if (!selection.gpu_sites.count) {
        /* An image was searched throughout, and may well have no Python. */
        if (!target->root)
            sc_report_add(report, &sc_cause_no_environment, SC_MAY_FAIL, "Python", NULL);
        /* A JIT's runtime may still be named by a variable. */
        SC_PUSH(arena, selection.gpu_sites, {target->tree, "/nonexistent"});
    }
    sc_checked checked = sc_run_rules(report, command, target, &selection, (sc_progress){0});
    size_t jits = 0, files = hash_jits(report, checked.model, &jits),
           for_gpu = checked.model->gpu_packages.count;
    check_machine(report, command, target);
    sc_jits shown = describe_stack(report, checked.model);

    sc_strings parts = {0};
    if (jits)
        SC_PUSH(arena, parts,
                sc_format(arena, "%s with %s", sc_counted(arena, jits, "JIT package"),
                          sc_counted(arena, files, "file")));
    if (for_gpu)
        SC_PUSH(arena, parts,
                sc_format(arena, "%s with %s", sc_counted(arena, for_gpu, "GPU package"),
                          sc_counted(arena, checked.modules, "library")));
    if (!parts.count && shown.packages->members.count)
        SC_PUSH(arena, parts, sc_counted(arena, shown.packages->members.count, "GPU package"));
    if (!parts.count && !shown.compilers->members.count && target->prefixes.count &&
        !has_libraries(checked.model) && !sc_report_count(report, SYMCHECK_ERROR))
        sc_refuse_empty_gate(report, target, target->prefixes.at[0], NULL);
    report->summary =
        parts.count
            ? sc_format(arena, "%s checked%s", sc_join(arena, parts, " and "), sc_device_scope(arena, target))
            : "no JIT package was found, nor any other for a GPU; --prefix names another environment";
    sc_try(report, command, checked.model);
}

/* NULL, or why the doctor can have no answer for the prefix. */
static const char *problem_of_prefix(sc_arena *arena, const sc_target *target, const char *prefix)
{
    sc_path_builder builder = {arena, target, target->tree};
    if (!sc_add_prefix(&builder, prefix))
        SC_PUSH(arena, builder.sites, prefix);
    SC_EACH (site, builder.sites) {
        int error = sc_read_directory(arena, target->tree, *site, &(sc_directory){0});
        if (error == EACCES)
            return sc_format(arena, "%s cannot be read: %s", sc_equal(*site, prefix) ? "it" : *site,
                             sc_error_text(arena, error));
    }
    bool is_site = !sc_equal(builder.sites.at[0], prefix) || sc_ends(prefix, "-packages") ||
                   sc_packages_in(arena, target->tree, builder.sites).count;
    return is_site ? NULL : "it is no Python environment: it has neither a site-packages nor a package";
}

static void show_recorded(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    (void)work;
    sc_snapshot_report(report, target->snapshot);
}

static void examine_on_node(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    sc_doctor(report, work->command, target);
}

void sc_doctor_command(sc_command *command, long pid)
{
    SC_EACH (prefix, command->target.prefixes) {
        const char *problem = pid ? NULL : problem_of_prefix(command->arena, &command->target, *prefix);
        if (problem)
            sc_report_bad_input(command->report, *prefix, problem);
    }
    if (command->report->bad_input)
        return;
    if (pid) {
        sc_report_process(command->report, &command->target, pid);
    } else if (!sc_has_fleet(command)) {
        sc_probe_driver(command->arena, command, &command->target, NULL, 0);
        sc_doctor(command->report, command, &command->target);
    } else if (!sc_has_snapshot_files(command)) {
        sc_for_each_machine(command, &(sc_fleet_work){examine_on_node, .command = command});
    } else if (sc_target_has_device(&command->target)) {
        sc_report_bad_input(
            command->report, "the target",
            "a snapshot holds the doctor's findings for its own driver and GPUs, so you cannot name others");
    } else {
        sc_for_each_machine(command, &(sc_fleet_work){show_recorded});
    }
}
