#include "commands/fleet.h"

#include "base/encoding.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "format/compressed.h"
#include "snapshot/read.h"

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
    const sc_fleet_work *work;
    sc_map by_hash;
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

static void ask_snapshot(const fleet *job, symcheck_report *report, const char *path,
                         const sc_value *snapshot)
{
    sc_target *target = sc_copy(report->arena, &job->command->target, sizeof *target);
    const char *problem = snapshot ? sc_snapshot_restore(report->arena, snapshot, target) : NULL;
    if (problem)
        sc_report_bad_input(report, path, problem);
    else if (snapshot)
        job->work->run(report, target, job->work);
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
    const char *name = sc_basename(job->path), *ending = strcasestr(name, ".json");
    SC_PUSH(arena, kind->names, sc_dup_n(arena, name, ending ? (size_t)(ending - name) : strlen(name)));
}

static void read_one(sc_arena *scratch, void *context)
{
    fleet *job = context;
    job->error = sc_file_read(scratch, job->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &job->text, NULL);
    sc_guard_for(scratch, job->command->arena, enrol, job);
}

static void merge(void *context)
{
    fleet *job = context;
    symcheck_report *report = job->command->report;
    const symcheck_report *answer = job->answer;
    bool ok = sc_report_status(answer) == SYMCHECK_OK;
    size_t earlier = report->findings.count;
    sc_report_adopt_findings(report, answer);
    sc_strings codes = {0};
    for (size_t i = earlier; i < report->findings.count; i++) {
        sc_finding *finding = report->findings.at[i];
        sc_add_facts(finding, SC_FACTS({"machines", .list = job->kind->names}));
        /* Machines with different drivers are not told of in one sentence. */
        if (finding->group && sc_fact_of(finding, "driver").text)
            finding->group =
                sc_format(report->arena, "%s\n%s", finding->group, sc_fact_of(finding, "driver").text);
        if (!ok && !finding->accepted &&
            finding->severity <= (answer->strict ? SYMCHECK_WARNING : SYMCHECK_ERROR))
            sc_add_once(report->arena, &codes, sc_code_name(finding->cause.code));
    }
    /* The needs and the search path are shown for the first machine that fails, or else the first. */
    if (job->kind == job->kinds.at[0] || (!ok && !job->failing)) {
        report->modules.count = report->needs.count = 0;
        sc_report_adopt_modules(report, answer);
        report->searched = sc_searched_copy(report->arena, answer->searched);
    }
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
    job->answer->policy = job->command->report->policy;
    job->answer->strict = job->command->report->strict;
    ask_snapshot(job, job->answer, job->kind->path,
                 sc_snapshot_parse(job->answer, job->kind->path, job->kind->text));
    sc_guard_for(scratch, job->command->arena, merge, job);
}

static const sc_cause left_out = {
    "not-a-snapshot", SC_NOT_CHECKED,
    "{files#file} in {subject} {files|is no snapshot, and was|are no snapshots, and were} left out",
    .fix = "move {files|it|them} out of the directory, or take the snapshot again",
    .details = "{files:lines}"};

typedef struct sniffing {
    const char *path;
    bool is_snapshot;
} sniffing;

static void sniff(sc_arena *scratch, void *context)
{
    enum { START_SIZE = 4096 };
    sniffing *file = context;
    sc_bytes bytes = {0};
    int error = sc_file_read(scratch, file->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &bytes, NULL);
    /* One that is named as a snapshot is one, however damaged. */
    file->is_snapshot =
        strcasestr(sc_basename(file->path), ".json") || (error && error != ESPIPE && error != EFBIG);
    if (!file->is_snapshot) {
        sc_bytes start = sc_decompress(scratch, bytes, START_SIZE);
        file->is_snapshot = sc_holds(
            sc_decode_text(scratch, sc_slice(start, 0, SC_MIN(start.size, START_SIZE))), "\"snapshot\"");
    }
}

static void find_snapshots(const sc_command *command, const char *directory, sc_map *visited,
                           sc_strings *found, sc_strings *others)
{
    sc_arena *arena = command->arena;
    sc_tree *tree = command->target.local;
    if (!sc_map_add(arena, visited, sc_real_path(arena, tree, sc_absolute(arena, directory)), directory))
        return;
    sc_directory entries = {0};
    int error = sc_directory_read(arena, directory, &entries);
    if (error)
        sc_report_unreadable(command->report, directory, error);
    sc_strings names = sc_list(arena, tree, directory);
    SC_EACH (name, names) {
        sniffing file = {sc_path(arena, directory, *name)};
        /* Such as .git, and the files of a snapshot that is being written. */
        if (**name == '.')
            continue;
        if (sc_is_directory(arena, tree, file.path)) {
            find_snapshots(command, file.path, visited, found, others);
            continue;
        }
        sc_with_scratch(arena, sniff, &file);
        sc_strings *list = file.is_snapshot ? found : others;
        SC_PUSH(arena, *list, file.path);
    }
}

static sc_strings snapshot_files(const sc_command *command)
{
    sc_arena *arena = command->arena;
    sc_strings paths = {0};
    SC_EACH (path, command->settings->snapshots) {
        size_t earlier = paths.count;
        sc_strings others = {0};
        if (sc_is_directory(arena, command->target.local, *path))
            find_snapshots(command, *path, &(sc_map){0}, &paths, &others);
        else
            SC_PUSH(arena, paths, *path);
        if (paths.count == earlier)
            sc_report_bad_input(command->report, *path, "the directory holds no snapshot");
        else if (others.count)
            sc_report_add(command->report, &left_out, SYMCHECK_WARNING, *path,
                          SC_FACTS({"files", .list = others}));
    }
    return paths;
}

void sc_for_each_snapshot(sc_command *command, const sc_fleet_work *work)
{
    symcheck_report *report = command->report;
    fleet job = {command, work};
    sc_strings given = command->settings->snapshots;
    if (given.count == 1 && !sc_is_directory(command->arena, command->target.local, given.at[0])) {
        ask_snapshot(&job, report, given.at[0], sc_snapshot_read(report, given.at[0]));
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
