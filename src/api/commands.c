/* The questions about a stack, a snapshot or a log. */
#include "api/target.h"
#include "explain/explain.h"
#include "stack/snapshot.h"

static void doctor_world(symcheck_report *report, sc_world *world, void *context)
{
    (void)context;
    if (world->snapshot)
        sc_snapshot_report(report, world->snapshot);
    else
        sc_doctor(report, world);
}

static void doctor(sc_question *question, void *context)
{
    long pid = *(const long *)context;
    question->report->describes = true;
    if (pid) {
        sc_doctor_process(question->report, &question->world, pid);
    } else if (question->target->snapshots.count && sc_world_has_device(&question->world)) {
        sc_report_bad_input(
            question->report, "the target",
            "a snapshot holds the doctor's findings for its own driver and GPUs, so none can be stated");
    } else {
        sc_probe_driver(question->arena, question, &question->world, NULL, 0);
        sc_for_each_world(question, doctor_world, NULL);
    }
}

symcheck_report *symcheck_doctor(symcheck_target *target, long pid)
{
    return sc_ask(target, doctor, &pid);
}

typedef struct recording {
    const char *path;
    const char *const *also;
} recording;

static sc_strings files_to_add(sc_question *question, const char *const *also)
{
    sc_strings paths = {0};
    for (; also && *also; also++) {
        sc_place place = sc_world_place(question->arena, &question->world, *also);
        if (place.tree != question->world.tree ||
            sc_open(question->arena, place.tree, place.path)->is.kind != SC_SHARED)
            sc_report_bad_input(question->report, *also, "it is not a shared object of the target");
        SC_PUSH(question->arena, paths, place.path);
    }
    return paths;
}

static void snapshot(sc_question *question, void *context)
{
    const recording *job = context;
    symcheck_report *report = question->report;
    sc_arena *arena = question->arena;
    sc_world *world = &question->world;
    sc_strings also = files_to_add(question, job->also);
    if (!job->path || question->target->snapshots.count)
        sc_report_bad_input(report, "the snapshot",
                            job->path ? "it is taken of a machine or a sysroot, not of another snapshot"
                                      : "it has no path");
    if (report->bad_input)
        return;
    sc_probe_driver(question->arena, question, &question->world, NULL, 0);
    symcheck_report *state = sc_report_in(arena);
    sc_doctor(state, world);
    sc_report_sort(state);
    world->tree = sc_tree_on_disk(arena, world->root ? world->root : "", SC_MAP_FILE);
    world->local = world->root ? world->local : world->tree;
    sc_tree_visit(arena, world->tree);
    sc_buffer text = {.arena = arena};
    sc_put_json(&text, sc_snapshot_take(arena, world, state, also));
    int error = sc_file_replace(arena, job->path, (sc_bytes){(const uint8_t *)text.data, text.size});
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

symcheck_report *symcheck_snapshot(symcheck_target *target, const char *path, const char *const *also)
{
    return sc_ask(target, snapshot, &(recording){path, also});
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
