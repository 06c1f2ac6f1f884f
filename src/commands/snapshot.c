#include "commands/commands.h"

#include "sources/snapshot/snapshot.h"

static sc_strings files_to_add(sc_command *command, const char *const *also)
{
    sc_strings paths = {0};
    for (; also && *also; also++) {
        sc_place place = sc_target_place(command->arena, &command->target, *also);
        if (place.tree != command->target.tree ||
            sc_open(command->arena, place.tree, place.path)->is.kind != SC_SHARED)
            sc_report_bad_input(command->report, *also, "it is not a shared object of the target");
        SC_PUSH(command->arena, paths, place.path);
    }
    return paths;
}

static int save(sc_arena *arena, const char *path, const sc_value *snapshot)
{
    sc_buffer text = {.arena = arena};
    sc_put_json(&text, snapshot);
    if (sc_equal(path, "-"))
        return sc_write_all(STDOUT_FILENO, text.data, text.size);
    return sc_file_replace(path, sc_buffer_bytes(&text));
}

void sc_snapshot_command(sc_command *command, const sc_snapshot_request *request)
{
    symcheck_report *report = command->report;
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_strings also = files_to_add(command, request->also);
    if (!request->path)
        sc_report_bad_input(report, "the snapshot", "it has no path");
    else if (sc_has_fleet(command))
        sc_report_bad_input(
            report, "the snapshot",
            "it is taken of a machine or a sysroot, not of another snapshot, a fleet or several drivers");
    if (report->bad_input)
        return;
    sc_probe_driver(arena, command, target, NULL, 0);
    symcheck_report *draft = sc_report_in(arena), *doctor = sc_report_in(arena);
    draft->audience = SC_COMMAND_USER;
    sc_doctor(draft, command, target);
    sc_report_finish(doctor, draft);

    /* A tree of its own, so that it logs this work alone. */
    if (target->container)
        target->tree = sc_tree_of_container(arena, target->container);
    else
        target->tree = sc_tree_on_disk(arena, target->root ? target->root : "", SC_MAP_FILE);
    target->local = target->root ? target->local : target->tree;
    int error = save(arena, request->path, sc_snapshot_take(arena, target, doctor, also));
    size_t errors = sc_report_count(doctor, SYMCHECK_ERROR);
    if (error)
        sc_report_bad_input(report, request->path,
                            sc_format(arena, "it cannot be written: %s", sc_error_text(arena, error)));
    else if (errors)
        report->summary = sc_format(arena, "wrote %s; it records %s, which `symcheck doctor` shows",
                                    request->path, sc_counted(arena, errors, "error"));
    else
        report->summary = sc_format(arena, "wrote %s", request->path);
}
