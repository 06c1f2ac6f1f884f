/* One command, put to many snapshots. Equal machines are asked once, and equal findings are told once. */
#include "base/limits.h"
#include "base/parallel.h"
#include "commands/command.h"
#include "snapshot/snapshot.h"

#include <errno.h>
#include <inttypes.h>

typedef struct kind_of_machine {
    const char *path; /* of the first */
    sc_bytes text;
    sc_strings names;
    struct kind_of_machine *next; /* with the same hash */
} kind_of_machine;

typedef struct fleet {
    sc_command *command;
    void (*work)(symcheck_report *, sc_target *, void *);
    void *context;
    sc_map by_hash, by_finding;
    SC_VEC(kind_of_machine *) kinds;
    sc_value *machines;
    size_t failing;

    /* The snapshot at hand. */
    const char *path;
    int error;
    sc_bytes text;
    const kind_of_machine *kind;
    symcheck_report *answer;
} fleet;

static const sc_value *parse(symcheck_report *report, const char *path, sc_bytes text)
{
    const char *problem;
    const sc_value *snapshot = sc_snapshot_parse(report->arena, text, &problem);
    if (!snapshot)
        sc_report_bad_input(report, path, problem);
    return snapshot;
}

const sc_value *sc_read_snapshot(symcheck_report *report, const char *path)
{
    sc_bytes text;
    int error = sc_settings_read(report->arena, path, &text);
    if (error)
        sc_report_unreadable(report, path, error);
    return error ? NULL : parse(report, path, text);
}

static void ask_snapshot(const fleet *job, symcheck_report *report, const char *path,
                         const sc_value *snapshot)
{
    sc_target *target = sc_copy(report->arena, &job->command->target, sizeof *target);
    const char *problem = snapshot ? sc_snapshot_restore(report->arena, snapshot, target) : NULL;
    if (problem)
        sc_report_bad_input(report, path, problem);
    else if (snapshot)
        job->work(report, target, job->context);
}

static void enrol(void *context)
{
    fleet *job = context;
    sc_arena *arena = job->command->arena;
    if (job->error) {
        sc_report_unreadable(job->command->report, job->path, job->error);
        return;
    }
    sc_bytes identity = sc_snapshot_identity(job->text);
    const char *hash = sc_format(arena, "%" PRIx64, sc_hash_bytes(identity.data, identity.size, 0));
    kind_of_machine *first = sc_map_get(&job->by_hash, hash), *kind = first;
    for (; kind; kind = kind->next) {
        sc_bytes other = sc_snapshot_identity(kind->text);
        if (other.size == identity.size && memcmp(other.data, identity.data, other.size) == 0)
            break;
    }
    if (!kind) {
        kind = sc_copy(arena, &(kind_of_machine){.path = job->path, .next = first}, sizeof *kind);
        if (sc_file_read(arena, job->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &kind->text, NULL) != 0)
            sc_fail(arena, sc_file_changed);
        sc_map_set(arena, &job->by_hash, hash, kind);
        SC_PUSH(arena, job->kinds, kind);
    }
    const char *name = sc_basename(job->path);
    SC_PUSH(arena, kind->names,
            sc_dup_n(arena, name, strlen(name) - (sc_ends(name, ".json") ? strlen(".json") : 0)));
}

static void read_one(sc_arena *scratch, void *context)
{
    fleet *job = context;
    job->error = sc_file_read(scratch, job->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &job->text, NULL);
    sc_guard_for(scratch, job->command->arena, enrol, job);
}

static void merge_finding(fleet *job, const sc_finding *finding)
{
    symcheck_report *report = job->command->report;
    sc_buffer key = {.arena = report->arena};
    sc_render_finding(&key, finding, false);
    sc_finding *merged = sc_map_get(&job->by_finding, key.data);
    if (!merged) {
        merged = sc_report_adopt(report, finding);
        sc_map_set(report->arena, &job->by_finding, key.data, merged);
    }
    SC_EACH (name, job->kind->names)
        SC_PUSH(report->arena, merged->machines, *name);
}

static void merge(void *context)
{
    fleet *job = context;
    symcheck_report *report = job->command->report;
    const symcheck_report *answer = job->answer;
    bool ok = symcheck_report_ok(answer);
    sc_strings codes = {0};
    SC_EACH (finding, answer->findings) {
        merge_finding(job, *finding);
        if (!ok && !(*finding)->shown.accepted &&
            (*finding)->shown.severity <= (answer->strict ? SYMCHECK_WARNING : SYMCHECK_ERROR))
            sc_add_once(report->arena, &codes, (*finding)->shown.code);
    }
    /* The needs and the search path are shown for the first machine that fails, or else the first. */
    if (job->kind == job->kinds.at[0] || (!ok && !job->failing))
        sc_report_adopt_facts(report, answer);
    report->bad_input |= answer->bad_input;
    job->failing += ok ? 0 : job->kind->names.count;
    sc_value *row = sc_set_new(job->machines, NULL, SC_OBJECT);
    sc_set_boolean(row, "ok", ok);
    sc_set_strings(row, "names", job->kind->names);
    sc_set_strings(row, "codes", codes);
}

static void ask_kind(sc_arena *scratch, void *context)
{
    fleet *job = context;
    job->answer = sc_report_in(scratch);
    ask_snapshot(job, job->answer, job->kind->path, parse(job->answer, job->kind->path, job->kind->text));
    sc_settle(job->command->settings, job->answer);
    sc_guard_for(scratch, job->command->arena, merge, job);
}

static sc_strings snapshot_files(const sc_command *command)
{
    sc_arena *arena = command->arena;
    sc_strings paths = {0};
    SC_EACH (path, command->settings->snapshots) {
        size_t earlier = paths.count;
        if (!sc_is_directory(arena, command->target.local, *path))
            SC_PUSH(arena, paths, *path);
        sc_strings names = sc_list(arena, command->target.local, *path);
        SC_EACH (name, names)
            if (**name != '.' && sc_ends(*name, ".json"))
                SC_PUSH(arena, paths, sc_path(arena, *path, *name));
        if (paths.count == earlier)
            sc_report_bad_input(command->report, *path,
                                "the directory holds no snapshot (*.json) that can be read");
    }
    return paths;
}

void sc_for_each_target(sc_command *command, void (*work)(symcheck_report *, sc_target *, void *),
                        void *context)
{
    symcheck_report *report = command->report;
    fleet job = {command, work, .context = context};
    sc_strings given = command->settings->snapshots;
    if (!given.count) {
        work(report, &command->target, context);
        return;
    }
    if (given.count == 1 && !sc_is_directory(command->arena, command->target.local, given.at[0])) {
        ask_snapshot(&job, report, given.at[0], sc_read_snapshot(report, given.at[0]));
        return;
    }
    sc_strings paths = snapshot_files(command);
    SC_EACH (path, paths) {
        job.path = *path;
        sc_with_scratch(command->arena, read_one, &job);
    }
    job.machines = sc_set_new(report->sections, "machines", SC_ARRAY);
    SC_EACH (kind, job.kinds) {
        job.kind = *kind;
        sc_with_scratch(command->arena, ask_kind, &job);
    }
    report->summary = sc_format(command->arena, "%zu of %s fail; they are of %s", job.failing,
                                sc_counted(command->arena, paths.count, "machine"),
                                sc_counted(command->arena, job.kinds.count, "kind"));
}
