#include "commands/commands.h"

#include "check/target/node.h"
#include "core/base/limits.h"
#include "sources/snapshot/snapshot.h"

#include <inttypes.h>

/* Machines that get one answer. */
typedef struct kind_of_machine {
    const char *path, *hash; /* of the first one's snapshot */
    const sc_driver *node;   /* in place of a snapshot */
    sc_strings names;
} kind_of_machine;

typedef struct fleet {
    sc_command *command;
    const sc_fleet_work *work;
    sc_map by_key;
    SC_VEC(kind_of_machine *) kinds;
    sc_value *machines;
    size_t count, failing;
} fleet;

/* An image brings its own files, so it takes only the driver and the GPUs of a node. What the user has stated
 * holds for every machine. */
static void take_node(symcheck_report *report, sc_target *target, sc_driver node, const sc_value *snapshot)
{
    sc_driver stated = target->driver;
    target->driver = stated.stated ? stated : node;
    target->driver.gpus = stated.gpus.count ? stated.gpus : node.gpus;
    bool was_probed = sc_equal(sc_get_text(sc_get(sc_get(snapshot, "stack"), "driver"), "source"), "probed");
    if (!target->driver.stated)
        sc_report_add(report, was_probed ? &sc_cause_node_without_driver : &sc_cause_node_not_probed,
                      was_probed ? SC_FAILS : SC_MAY_FAIL, SC_LIBCUDA, NULL);
    if (snapshot)
        target->hwcaps = sc_get_strings(report->arena, snapshot, "hwcaps");
    sc_place_on_node(report->arena, target);
}

static void ask(const fleet *job, symcheck_report *report, const kind_of_machine *kind,
                const sc_value *snapshot)
{
    if (!snapshot && !kind->node)
        return;
    sc_target *target = SC_COPY(report->arena, job->command->target);
    const char *problem = NULL;
    if (sc_has_snapshot_files(job->command))
        problem = sc_snapshot_restore(report->arena, snapshot, target);
    else
        take_node(report, target, snapshot ? sc_snapshot_node(report->arena, snapshot) : *kind->node,
                  snapshot);
    if (problem)
        sc_report_bad_input(report, kind->path, problem);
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

static void enrol(fleet *job, const char *key, kind_of_machine first, sc_strings names)
{
    sc_arena *arena = job->command->arena;
    kind_of_machine *kind = sc_map_get(&job->by_key, key);
    if (!kind) {
        kind = SC_CLONE(arena, kind_of_machine, first.path, first.hash, first.node);
        sc_map_set(arena, &job->by_key, sc_dup(arena, key), kind);
        SC_PUSH(arena, job->kinds, kind);
    }
    SC_APPEND(arena, kind->names, names);
    job->count += names.count;
}

static void enrol_snapshot(sc_arena *scratch, fleet *job, const sc_snapshot_file *file)
{
    sc_bytes text;
    int error = sc_file_read(scratch, file->path, SC_MAX_TEXT_SIZE, SC_MAP_FILE, &text, NULL);
    if (error) {
        sc_report_unreadable(job->command->report, file->path, error);
        return;
    }
    const char *hash = hash_of(job->command->arena, text);
    const kind_of_machine *kind = sc_map_get(&job->by_key, hash);
    /* One that only shares its hash with another is a kind of its own. */
    enrol(job, !kind || is_of_kind(scratch, text, kind) ? hash : file->path,
          (kind_of_machine){file->path, hash}, SC_STRINGS(file->machine));
}

/* To an image, nodes with one driver, the same GPUs and one level of processor are alike. */
static void enrol_as_node(sc_arena *scratch, fleet *job, const kind_of_machine *kind)
{
    const sc_value *snapshot = snapshot_of(sc_report_in(scratch), kind);
    sc_buffer key = {.arena = scratch};
    if (snapshot) {
        sc_put_json(&key, sc_get(sc_get(snapshot, "stack"), "driver"));
        sc_put_json(&key, sc_get(snapshot, "hwcaps"));
    }
    enrol(job, snapshot ? key.data : kind->path, *kind, kind->names);
}

static void enrol_snapshots(sc_arena *scratch, fleet *job)
{
    fleet by_text = *job;
    SC_EACH (file, sc_find_snapshots(job->command->report, job->command->settings->snapshots)) {
        enrol_snapshot(scratch, &by_text, file);
        sc_arena_release(scratch);
    }
    if (sc_has_snapshot_files(job->command))
        *job = by_text;
    else
        SC_EACH (kind, by_text.kinds) {
            enrol_as_node(scratch, job, *kind);
            sc_arena_release(scratch);
        }
}

static void enrol_nodes(sc_arena *scratch, fleet *job, sc_stated_nodes nodes)
{
    SC_EACH (node, nodes) {
        sc_buffer key = {.arena = scratch};
        sc_put(&key, sc_driver_version(scratch, &node->driver));
        SC_EACH (gpu, node->driver.gpus)
            sc_putf(&key, "\n%u %s", gpu->arch, gpu->product ? gpu->product : "");
        enrol(job, key.data, (kind_of_machine){.node = &node->driver}, SC_STRINGS(node->name));
    }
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
        sc_strings drivers = sc_words(report->arena, sc_fact_of(finding, "driver").text, "");
        sc_add_facts(finding, SC_FACTS({"machines", .list = kind->names}, {"drivers", .list = drivers}));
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

void sc_for_each_machine(sc_command *command, const sc_fleet_work *work)
{
    symcheck_report *report = command->report;
    const symcheck_target *settings = command->settings;
    fleet job = {command, work};
    sc_strings given = settings->snapshots;
    if (given.count == 1 && !sc_is_local_directory(given.at[0])) {
        ask(&job, report, &(kind_of_machine){given.at[0]},
            settings->piped_snapshot.data ? sc_snapshot_parse(report, given.at[0], settings->piped_snapshot)
                                          : sc_snapshot_read(report, given.at[0]));
        return;
    }
    sc_arena *arena = command->arena, *scratch = sc_scratch(arena);
    sc_expect_links(arena, &command->link.isolation);
    if (given.count)
        enrol_snapshots(scratch, &job);
    enrol_nodes(scratch, &job, settings->nodes.count ? settings->nodes : settings->drivers);
    job.machines = sc_set_new(report->sections, "machines", SC_ARRAY);
    SC_EACH (kind, job.kinds) {
        symcheck_report *answer =
            sc_report_like(work->selection && work->selection->models ? arena : scratch, report);
        ask(&job, answer, *kind, (*kind)->node ? NULL : snapshot_of(answer, *kind));
        merge(&job, *kind, answer);
        sc_arena_release(scratch);
    }
    if (settings->drivers.count)
        report->summary = sc_format(arena, "%zu of %zu drivers fail", job.failing, job.count);
    else
        report->summary =
            sc_format(arena, "%zu of %s fail (%s of machine)", job.failing,
                      sc_counted(arena, job.count, "machine"), sc_counted(arena, job.kinds.count, "kind"));
}
