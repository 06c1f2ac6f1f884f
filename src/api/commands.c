/* The questions about a stack, a snapshot or a log. */
#include "base/json.h"
#include "commands/command.h"
#include "commands/doctor.h"
#include "explain/explain.h"
#include "snapshot/snapshot.h"

#include <unistd.h>

static void doctor_target(symcheck_report *report, sc_target *target, void *context)
{
    (void)context;
    if (target->snapshot)
        sc_snapshot_report(report, target->snapshot);
    else
        sc_doctor(report, target);
}

static void doctor(sc_command *command, void *context)
{
    long pid = *(const long *)context;
    command->report->describes = true;
    if (pid) {
        sc_doctor_process(command->report, &command->target, pid);
    } else if (command->settings->snapshots.count && sc_target_has_device(&command->target)) {
        sc_report_bad_input(
            command->report, "the target",
            "a snapshot holds the doctor's findings for its own driver and GPUs, so none can be stated");
    } else {
        sc_probe_driver(command->arena, command, &command->target, NULL, 0);
        sc_for_each_target(command, doctor_target, NULL);
    }
}

symcheck_report *symcheck_doctor(symcheck_target *settings, long pid)
{
    return sc_run_command(settings, doctor, &pid);
}

typedef struct recording {
    const char *path;
    const char *const *also;
} recording;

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

static void snapshot(sc_command *command, void *context)
{
    const recording *job = context;
    symcheck_report *report = command->report;
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_strings also = files_to_add(command, job->also);
    if (!job->path || command->settings->snapshots.count)
        sc_report_bad_input(report, "the snapshot",
                            job->path ? "it is taken of a machine or a sysroot, not of another snapshot"
                                      : "it has no path");
    if (report->bad_input)
        return;
    sc_probe_driver(command->arena, command, &command->target, NULL, 0);
    symcheck_report *state = sc_report_in(arena);
    sc_doctor(state, target);
    sc_report_sort(state);
    target->tree = sc_tree_on_disk(arena, target->root ? target->root : "", SC_MAP_FILE);
    target->local = target->root ? target->local : target->tree;

    sc_buffer text = {.arena = arena};
    sc_put_json(&text, sc_snapshot_take(arena, target, state, also));
    int error = sc_equal(job->path, "-")
                    ? sc_write_all(STDOUT_FILENO, text.data, text.size)
                    : sc_file_replace(arena, job->path, (sc_bytes){(const uint8_t *)text.data, text.size});
    size_t errors = sc_report_count(state, SYMCHECK_ERROR);
    if (error)
        sc_report_bad_input(report, job->path,
                            sc_format(arena, "it cannot be written: %s", sc_error_text(arena, error)));
    else
        report->summary =
            sc_format(arena, "wrote %s%s", job->path,
                      errors ? sc_format(arena, "; it records %s, which `symcheck doctor` shows",
                                         sc_counted(arena, errors, "error"))
                             : "");
}

symcheck_report *symcheck_snapshot(symcheck_target *settings, const char *path, const char *const *also)
{
    return sc_run_command(settings, snapshot, &(recording){path, also});
}

static void diff(symcheck_report *report, void *context)
{
    const char *const *paths = (const char *const *)context;
    const sc_value *before = sc_read_snapshot(report, paths[0] ? paths[0] : ""),
                   *after = sc_read_snapshot(report, paths[1] ? paths[1] : "");
    if (before && after)
        sc_snapshot_diff(report, before, after);
}

symcheck_report *symcheck_diff(const char *snapshot_a, const char *snapshot_b)
{
    return sc_report_run(diff, (void *)(const char *[]){snapshot_a, snapshot_b});
}

static void explain(symcheck_report *report, void *log)
{
    sc_explain(report, sc_shipped_profiles(report->arena), *(const sc_bytes *)log);
}

symcheck_report *symcheck_explain(const char *log, size_t size)
{
    return sc_report_run(explain, &(sc_bytes){(const uint8_t *)log, log ? size : 0});
}
