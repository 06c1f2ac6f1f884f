
#include "commands/fix/fix.h"
#include "core/format/file_names.h"

bool sc_refuse_empty_gate(symcheck_report *report, const sc_target *target, const char *path,
                          const sc_fact *facts)
{
    if (!target->driver.gpus.count || target->driver.probed)
        return false;
    report->bad_input = true;
    sc_report_add(report, &sc_cause_nothing_for_gpu, SC_FAILS, path, facts);
    return true;
}

static void report_nothing_checked(symcheck_report *report, const sc_command *command,
                                   const sc_target *target, const sc_selection *selection)
{
    sc_arena *arena = report->arena;
    const char *path = report->given.at[0], *requirements = NULL;
    SC_EACH (finding, report->findings)
        if (sc_fact_of(*finding, "problem").text) {
            sc_report_add(report, &sc_cause_nothing_could_be_checked, SC_FAILS, path, NULL);
            return;
        }
    sc_strings for_linker = {0};
    SC_EACH (item, selection->items)
        if (sc_is_named_as_link_input(item->name))
            SC_PUSH(arena, for_linker, item->name);
    SC_EACH (directory, selection->directories)
        SC_EACH (name, sc_list(arena, directory->place.tree, directory->place.path))
            if (sc_is_requirements_file(command, sc_path(arena, directory->name, *name)))
                requirements = sc_path(arena, directory->name, *name);
    const sc_fact *facts = SC_FACTS({"requirements", requirements}, {"files", .list = for_linker});
    if (!sc_refuse_empty_gate(report, target, path, facts))
        sc_report_add(report, for_linker.count ? &sc_cause_only_link_input : &sc_cause_no_native_code,
                      for_linker.count ? SC_HARMLESS : SC_MAY_FAIL, path, facts);
}

void sc_conclude_scan(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection, size_t checked)
{
    if (!checked && !sc_report_count(report, SYMCHECK_ERROR))
        report_nothing_checked(report, command, target, selection);
    sc_job machine = sc_job_on(command, target, (sc_modules){0});
    machine.setup.only_looks = true;
    sc_check_machine(report, &machine, target->snapshot ? SC_MAY_FAIL : SC_FAILS);
    bool is_bare = target->driver.gpus.count && report->modules.count;
    SC_EACH (module, report->modules)
        is_bare &= !(*module)->images || !(*module)->images->members.count;
    report->summary = sc_format(report->arena, "%s checked%s%s", sc_counted(report->arena, checked, "module"),
                                sc_device_scope(report->arena, target), is_bare ? "; no device code" : "");
}

sc_selection sc_select_for_scan(sc_command *command, const sc_scan_request *request)
{
    sc_arena *arena = command->arena;
    sc_selection selection = {command->settings->excluded};
    sc_strings paths = {0};
    for (const char *const *path = request->paths; path && *path; path++)
        SC_PUSH(arena, paths, *path);
    bool is_image = false;
    SC_EACH (path, paths) {
        if (command->target.root || !sc_is_container(arena, *path))
            continue;
        is_image = true;
        if (paths.count > 1)
            sc_report_bad_input(command->report, *path,
                                "an image is a target of its own, so scan it by itself");
        else
            sc_command_enter(command, *path);
    }
    sc_add_all_once(arena, &paths, command->settings->requirements);
    if (!paths.count)
        sc_report_bad_input(command->report, "the scan", "no path was given");
    if (command->report->bad_input)
        return selection;
    SC_EACH (path, paths) {
        sc_place place = is_image ? (sc_place){command->target.tree, "/"}
                                  : sc_target_place(arena, &command->target, *path);
        if (sc_is_requirements_file(command, *path))
            place = (sc_place){command->target.local, sc_install_requirements(command, *path)};
        if (!place.path)
            break;
        place.path = sc_normalize(
            arena, strstr(place.path, "..") ? sc_real_path(arena, place.tree, place.path) : place.path);
        const char *name = sc_dup(arena, sc_path_from_host(arena, *path));
        SC_PUSH(arena, command->report->given, name);
        sc_select_path(command->report, &selection, place, name);
    }
    return selection;
}

static void scan_on(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    sc_progress progress = {work->scan->progress, work->scan->context};
    sc_checked checked = sc_run_rules(report, work->command, target, work->selection, progress);
    sc_conclude_scan(report, work->command, target, work->selection, checked.modules);
    sc_try(report, work->command, checked.model);
}

void sc_scan_command(sc_command *command, const sc_scan_request *request)
{
    sc_selection selection = sc_select_for_scan(command, request);
    if (command->report->bad_input)
        return;
    sc_probe_driver(command->arena, command, &command->target, NULL, 0);
    sc_fleet_work work = {scan_on, command, .selection = &selection, .scan = request};
    if (sc_has_fleet(command)) {
        /* A snapshot has files or a processor of its own. Other nodes differ only in their GPUs and drivers.
         */
        selection.models = command->settings->snapshots.count ? NULL : SC_NEW(command->arena, sc_map);
        sc_for_each_machine(command, &work);
        return;
    }
    sc_expect_links(command->arena, &command->link.isolation);
    scan_on(command->report, &command->target, &work);
}
