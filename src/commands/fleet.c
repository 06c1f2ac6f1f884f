#include "commands/commands.h"

#include "check/target/node.h"
#include "core/base/limits.h"
#include "gpu/versions.h"
#include "sources/snapshot/snapshot.h"

#include <inttypes.h>

typedef struct kind_of_machine {
    const char *path; /* of the first */
    const char *hash;
    const sc_driver *node; /* in place of a snapshot */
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
} fleet;

/* What the user has stated holds for every machine. */
static void take_driver(sc_target *target, sc_driver node)
{
    sc_driver stated = target->driver;
    target->driver = stated.stated ? stated : node;
    target->driver.gpus = stated.gpus.count ? stated.gpus : node.gpus;
}

static void ask_node(const fleet *job, symcheck_report *report, const sc_driver *node)
{
    sc_target *target = sc_copy(report->arena, &job->command->target, sizeof *target);
    take_driver(target, *node);
    sc_place_on_node(report->arena, target);
    job->work->run(report, target, job->work);
}

/* An image brings its own files, so it takes only the driver and the GPUs of a node. */
static void take_node(symcheck_report *report, const sc_value *snapshot, sc_target *target)
{
    take_driver(target, sc_snapshot_node(report->arena, snapshot));
    bool was_probed = sc_equal(sc_get_text(sc_get(sc_get(snapshot, "stack"), "driver"), "source"), "probed");
    if (!target->driver.stated)
        sc_report_add(report, was_probed ? &sc_cause_node_without_driver : &sc_cause_node_not_probed,
                      was_probed ? SC_FAILS : SC_MAY_FAIL, SC_LIBCUDA, NULL);
    target->hwcaps = sc_get_strings(report->arena, snapshot, "hwcaps");
    sc_place_on_node(report->arena, target);
}

static void ask_snapshot(const fleet *job, symcheck_report *report, const char *path,
                         const sc_value *snapshot)
{
    if (!snapshot)
        return;
    sc_target *target = sc_copy(report->arena, &job->command->target, sizeof *target);
    const char *problem = NULL;
    if (sc_has_snapshot_files(job->command))
        problem = sc_snapshot_restore(report->arena, snapshot, target);
    else
        take_node(report, snapshot, target);
    if (problem)
        sc_report_bad_input(report, path, problem);
    else
        job->work->run(report, target, job->work);
}

static const char *hash_of(sc_arena *arena, sc_bytes snapshot)
{
    sc_bytes identity = sc_snapshot_identity(snapshot);
    return sc_format(arena, "%" PRIx64, sc_hash_bytes(identity.data, identity.size, 0));
}

/* A fleet's snapshots come to gigabytes, so each is mapped only while it is used. */
static sc_bytes read_again(sc_arena *scratch, const kind_of_machine *kind)
{
    sc_bytes text;
    if (sc_file_read(scratch, kind->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &text, NULL) != 0)
        sc_fail(scratch, sc_file_changed);
    return text;
}

static bool is_of_kind(sc_arena *scratch, sc_bytes snapshot, const kind_of_machine *kind)
{
    sc_bytes own = sc_snapshot_identity(snapshot), other = sc_snapshot_identity(read_again(scratch, kind));
    return own.size == other.size && memcmp(own.data, other.data, own.size) == 0;
}

static const sc_value *snapshot_of(symcheck_report *report, const kind_of_machine *kind)
{
    sc_bytes text = read_again(report->arena, kind);
    /* Its verdict would be given to machines that it no longer stands for. */
    if (kind->names.count > 1 && !sc_equal(hash_of(report->arena, text), kind->hash))
        sc_fail(report->arena, sc_file_changed);
    return sc_snapshot_parse(report, kind->path, text);
}

static void enrol(sc_arena *scratch, fleet *job, const sc_snapshot_file *file)
{
    sc_arena *arena = job->command->arena;
    sc_bytes text;
    int error = sc_file_read(scratch, file->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &text, NULL);
    if (error) {
        sc_report_unreadable(job->command->report, file->path, error);
        return;
    }
    const char *hash = hash_of(arena, text);
    kind_of_machine *kind = sc_map_get(&job->by_hash, hash);
    while (kind && !is_of_kind(scratch, text, kind))
        kind = kind->next;
    if (!kind) {
        kind = SC_CLONE(arena, kind_of_machine, file->path, hash, .next = sc_map_get(&job->by_hash, hash));
        sc_map_set(arena, &job->by_hash, hash, kind);
        SC_PUSH(arena, job->kinds, kind);
    }
    SC_PUSH(arena, kind->names, file->machine);
}

static void merge(fleet *job, const kind_of_machine *kind, const symcheck_report *answer)
{
    symcheck_report *report = job->command->report;
    bool ok = sc_report_status(answer) == SYMCHECK_OK;
    size_t earlier = report->findings.count;
    sc_report_adopt_findings(report, answer);
    sc_strings codes = {0};
    for (size_t i = earlier; i < report->findings.count; i++) {
        sc_finding *finding = report->findings.at[i];
        sc_add_facts(finding, SC_FACTS({"machines", .list = kind->names}));
        const char *driver = sc_fact_of(finding, "driver").text;
        if (driver)
            sc_add_facts(finding, SC_FACTS({"drivers", .list = sc_list_of(report->arena, driver)}));
        if (!ok && sc_fails(answer, finding))
            sc_add_once(report->arena, &codes, sc_code_name(finding->cause.code));
    }
    /* The needs and the search path are shown for the first machine that fails, or else the first. */
    if (kind == job->kinds.at[0] || (!ok && !job->failing && answer->modules.count)) {
        report->modules.count = report->needs.count = 0;
        sc_report_adopt_modules(report, answer);
        report->searched = sc_searched_copy(report->arena, answer->searched);
        report->site = sc_dup(report->arena, answer->site);
        report->real_site = sc_dup(report->arena, answer->real_site);
    }
    job->failing += ok ? 0 : kind->names.count;
    sc_value *row = sc_set_new(job->machines, NULL, SC_OBJECT);
    sc_set_boolean(row, "ok", ok);
    sc_set_strings(row, "names", kind->names);
    sc_set_strings(row, "codes", codes);
}

static void ask_kind(sc_arena *scratch, fleet *job, const kind_of_machine *kind)
{
    symcheck_report *answer = sc_report_like(scratch, job->command->report);
    if (kind->node)
        ask_node(job, answer, kind->node);
    else
        ask_snapshot(job, answer, kind->path, snapshot_of(answer, kind));
    merge(job, kind, answer);
}

static const char *node_key(sc_arena *scratch, const kind_of_machine *kind)
{
    const sc_value *snapshot = snapshot_of(sc_report_in(scratch), kind);
    if (!snapshot)
        return kind->path;
    sc_buffer key = {.arena = scratch};
    sc_put_json(&key, sc_get(sc_get(snapshot, "stack"), "driver"));
    sc_put_json(&key, sc_get(snapshot, "hwcaps"));
    return key.data;
}

/* To an image, nodes with one driver, the same GPUs and one level of processor are alike. */
static void join_equal_nodes(fleet *job)
{
    sc_arena *arena = job->command->arena, *scratch = sc_scratch(arena);
    sc_map by_key = {0};
    size_t kept = 0;
    SC_EACH (kind, job->kinds) {
        const char *key = sc_dup(arena, node_key(scratch, *kind));
        sc_arena_release(scratch);
        if (sc_map_add(arena, &by_key, key, *kind))
            job->kinds.at[kept++] = *kind;
        else
            SC_APPEND(arena, ((kind_of_machine *)sc_map_get(&by_key, key))->names, (*kind)->names);
    }
    job->kinds.count = kept;
}

/* Returns how many machines there are. */
static size_t enrol_snapshots(fleet *job)
{
    sc_command *command = job->command;
    sc_snapshot_files files = sc_find_snapshots(command->report, command->settings->snapshots);
    sc_arena *scratch = sc_scratch(command->arena);
    SC_EACH (file, files) {
        enrol(scratch, job, file);
        sc_arena_release(scratch);
    }
    if (!sc_has_snapshot_files(command))
        join_equal_nodes(job);
    return files.count;
}

static size_t enrol_nodes(fleet *job, sc_stated_nodes nodes)
{
    sc_arena *arena = job->command->arena;
    SC_EACH (node, nodes) {
        sc_buffer key = {.arena = arena};
        sc_put(&key, sc_driver_version(arena, &node->driver));
        SC_EACH (gpu, node->driver.gpus)
            sc_putf(&key, "\n%u %s", gpu->arch, gpu->product ? gpu->product : "");
        kind_of_machine *kind = sc_map_get(&job->by_hash, key.data);
        if (!kind) {
            kind = sc_copy(arena, &(kind_of_machine){.node = &node->driver}, sizeof *kind);
            sc_map_set(arena, &job->by_hash, key.data, kind);
            SC_PUSH(arena, job->kinds, kind);
        }
        SC_PUSH(arena, kind->names, node->name);
    }
    return nodes.count;
}

void sc_for_each_machine(sc_command *command, const sc_fleet_work *work)
{
    symcheck_report *report = command->report;
    const symcheck_target *settings = command->settings;
    fleet job = {command, work};
    sc_strings given = settings->snapshots;
    if (given.count == 1 && !sc_is_local_directory(given.at[0])) {
        ask_snapshot(&job, report, given.at[0],
                     settings->piped_snapshot.data
                         ? sc_snapshot_parse(report, given.at[0], settings->piped_snapshot)
                         : sc_snapshot_read(report, given.at[0]));
        return;
    }
    sc_expect_links(command->arena, &command->link.isolation);
    size_t count = given.count
                       ? enrol_snapshots(&job)
                       : enrol_nodes(&job, settings->nodes.count ? settings->nodes : settings->drivers);
    job.machines = sc_set_new(report->sections, "machines", SC_ARRAY);
    sc_arena *scratch = sc_scratch(command->arena);
    SC_EACH (kind, job.kinds) {
        ask_kind(work->selection && work->selection->models ? command->arena : scratch, &job, *kind);
        sc_arena_release(scratch);
    }
    if (settings->drivers.count)
        report->summary = sc_format(command->arena, "%zu of %zu drivers fail", job.failing, count);
    else
        report->summary = sc_format(command->arena, "%zu of %s fail (%s of machine)", job.failing,
                                    sc_counted(command->arena, count, "machine"),
                                    sc_counted(command->arena, job.kinds.count, "kind"));
}
