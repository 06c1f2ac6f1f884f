#include "commands/commands.h"

#include "check/target/dsl_releases.h"
#include "check/target/node.h"
#include "core/knowledge/tables.h"

typedef struct table {
    sc_command *command;
    sc_selection selection;
    bool may_bring_libcuda; /* an image's own may lift an older driver over a bound */
    const sc_model *model;  /* of the last verdict */
} table;

/* What `scan` says for this GPU and driver. */
static symcheck_report *verdict_on(table *state, sc_gpu *gpu, const sc_driver *driver)
{
    sc_command *command = state->command;
    sc_target *target = SC_COPY(command->arena, command->target);
    target->driver = *driver;
    target->driver.gpus = (sc_gpus){gpu, 1, 1};
    target->node_driver = NULL;
    target->compat = NULL;
    sc_place_on_node(command->arena, target);
    symcheck_report *report = sc_report_like(command->arena, command->report);
    sc_checked checked = sc_run_rules(report, command, target, &state->selection, (sc_progress){0});
    sc_conclude_scan(report, command, target, &state->selection, checked.modules);
    state->model = checked.model;
    command->report->bad_input |= report->bad_input;
    return report;
}

/* Those that blame the driver, or else the others. */
static sc_findings failures_of(const symcheck_report *report, bool of_driver)
{
    sc_findings some = {0};
    SC_EACH (finding, sc_failures(report->arena, report))
        if ((sc_fact_of(*finding, "driver").text != NULL) == of_driver)
            SC_PUSH(report->arena, some, *finding);
    return some;
}

typedef struct support {
    const sc_driver *oldest; /* NULL if none will do */
    sc_findings limits;      /* what fails on the driver before it, or on all */
    sc_findings remarks;     /* all that is found on it */
} support;

/* The first driver of each CUDA release is tried, from the oldest on, since a newer one is not always better.
 * The latest may be known only by their CUDA version. */
static support support_of(table *state, sc_gpu *gpu)
{
    sc_arena *arena = state->command->arena;
    SC_VEC(sc_driver) drivers = {0};
    SC_EACH (row, sc_known_drivers.members) {
        const char *first = sc_get_text(row->value, sc_get(row->value, "driver") ? "first" : "cuda");
        sc_driver driver;
        if (first && sc_driver_state(arena, first, &driver) && sc_drives(&driver, gpu->arch))
            SC_PUSH(arena, drivers, driver);
    }
    sc_findings limits = {0}, of_driver = {0};
    bool has_tried_newest = false;
    SC_EACH (driver, drivers) {
        /* The verdict stays as it is up to the first CUDA version that one of the failures waits for. */
        unsigned needed = 0;
        SC_EACH (finding, limits)
            if ((*finding)->needs_cuda && (!needed || (*finding)->needs_cuda < needed))
                needed = (*finding)->needs_cuda;
        if (driver->cuda < needed && !state->may_bring_libcuda)
            continue;
        const symcheck_report *report = verdict_on(state, gpu, driver);
        sc_findings failures = sc_failures(arena, report);
        /* A broken file may count only because the driver stops all others, and is no reason for a floor. */
        if (!failures.count)
            return (support){driver, of_driver.count ? of_driver : limits, report->findings};
        limits = failures;
        of_driver = failures_of(report, true);
        if (has_tried_newest || of_driver.count == failures.count)
            continue;
        has_tried_newest = true;
        sc_findings lasting = failures_of(verdict_on(state, gpu, &SC_LAST(drivers)), false);
        if (lasting.count)
            return (support){.limits = lasting};
    }
    return (support){.limits = limits};
}

static const char *reason_of(sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    const char *package = sc_fact_of(finding, "package").text,
               *version = sc_fact_of(finding, "package_version").text,
               *who = package && version ? sc_format(arena, "%s %s", package, version) : finding->subject;
    if (finding->fault == SC_NO_KERNELS)
        return sc_format(arena, "%s has no code for it", who);
    if (finding->fault == SC_NEEDS_NEWER_CUDA)
        return sc_format(arena, "%s is built for CUDA %u", who, finding->needs_cuda / 1000);
    if (finding->fault == SC_NEEDS_PTX_COMPILED)
        return sc_format(arena, "%s has only PTX for it, of CUDA %s", who,
                         sc_cuda_name(arena, finding->needs_cuda));
    if (finding->needs_cuda && finding->cause.code == SC_DRIVER_TOO_OLD &&
        (finding->fault != SC_REGARDLESS || sc_fact_of(finding, "jit").text))
        return sc_format(arena, "%s needs CUDA %s", who, sc_cuda_name(arena, finding->needs_cuda));
    sc_write_prose(finding, SC_COMMAND_USER);
    return finding->prose.shown.message;
}

static sc_value *add_row(sc_value *rows, const sc_gpu *gpu, support found)
{
    sc_arena *arena = rows->arena;
    sc_strings names = {0}, reasons = {0};
    sc_findings copies = {0};
    SC_EACH (finding, found.limits)
        SC_PUSH(arena, copies, sc_finding_copy(arena, *finding));
    SC_EACH (finding, sc_group_findings(arena, copies)) {
        const char *package = sc_fact_of(*finding, "package").text;
        sc_add_once(arena, &names, package ? package : (*finding)->subject);
        sc_add_all_once(arena, &names, sc_fact_of(*finding, package ? "packages" : "files").list);
        sc_add_once(arena, &reasons, reason_of(*finding));
    }
    sc_value *row = sc_set_new(rows, NULL, SC_OBJECT);
    sc_set_text(row, "arch", sc_gpu_name(arena, gpu->arch));
    sc_set_strings(row, "products",
                   gpu->product ? sc_list_of(arena, gpu->product)
                                : sc_get_strings(arena, sc_gpu_row(gpu->arch), "products"));
    if (found.oldest)
        sc_set_text(row, "oldest_driver", sc_driver_version(arena, found.oldest));
    else
        sc_set_new(row, "oldest_driver", SC_NULL);
    sc_set_strings(row, "limited_by", names);
    sc_set_strings(row, "reasons", reasons);
    return row;
}

/* A row to fill: a GPU, and the driver and the machines that have it, if those were stated. */
typedef struct asked_row {
    sc_gpu *gpu;
    const sc_driver *driver;
    sc_strings machines;
} asked_row;
typedef SC_VEC(asked_row *) asked_rows;

/* What stands in for a table of nodes: the GPUs that were named, or else all. */
static sc_stated_nodes nameless_node(const sc_command *command)
{
    sc_stated_node *node = SC_CLONE(command->arena, sc_stated_node, NULL, command->settings->target.driver);
    /* Tegra's GPUs are part of an Arm processor. */
    bool is_arm = (command->target.machine ? command->target.machine : SC_NATIVE_MACHINE) == EM_AARCH64;
    sc_gpus all = {0};
    SC_EACH (row, sc_known_gpus.members)
        if (!sc_get(row->value, "renamed") && (is_arm || !sc_get_number(row->value, "tegra")))
            SC_PUSH(command->arena, all, {.arch = sc_arch_parse(sc_get_text(row->value, "arch")).number});
    if (!node->driver.gpus.count)
        node->driver.gpus = all;
    return (sc_stated_nodes){node, 1, 1};
}

static asked_rows rows_to_fill(const sc_command *command)
{
    sc_arena *arena = command->arena;
    asked_rows rows = {0};
    sc_map kinds = {0};
    SC_EACH (node, command->settings->nodes.count ? command->settings->nodes : nameless_node(command))
        SC_EACH (gpu, node->driver.gpus) {
            const char *version = node->name ? sc_driver_version(arena, &node->driver) : "";
            const char *key = sc_format(arena, "%s %u %s", version, gpu->arch, gpu->product ?: "");
            asked_row *row = SC_MAP_ENTRY(arena, &kinds, key, asked_row);
            if (!row->gpu) {
                *row = (asked_row){gpu, node->driver.stated ? &node->driver : NULL};
                SC_PUSH(arena, rows, row);
            }
            if (node->name)
                SC_PUSH(arena, row->machines, node->name);
        }
    return rows;
}

static sc_findings failures_on_stated(table *state, const asked_row *asked, sc_value *row)
{
    sc_arena *arena = state->command->arena;
    sc_findings failures = sc_failures(arena, verdict_on(state, asked->gpu, asked->driver));
    sc_set_boolean(row, "on_driver", !failures.count);
    if (asked->machines.count) {
        sc_set_text(row, "driver", sc_driver_version(arena, asked->driver));
        sc_set_strings(row, "machines", asked->machines);
    }
    SC_EACH (finding, failures)
        sc_add_facts(*finding,
                     SC_FACTS({"machines", .list = asked->machines},
                              {"drivers", .list = sc_words(arena, sc_fact_of(*finding, "driver").text, "")}));
    return failures;
}

/* What could not be read, and what would run on the CPU, puts the whole table in doubt. */
static bool is_doubt(const sc_finding *finding)
{
    return sc_severity(finding) == SYMCHECK_WARNING && !finding->accepted &&
           (finding->cause.code == SC_NOT_CHECKED || finding->fault == SC_ONLY_FOR_CPU);
}

static const char *summary_of(const table *state, size_t supported, size_t count)
{
    sc_arena *arena = state->command->arena;
    const sc_driver *stated = &state->command->settings->target.driver;
    bool has_nodes = state->command->settings->nodes.count, has_code = false;
    SC_EACH (file, state->model->files)
        has_code |= file->device_needs && file->device_needs->code.bundles.count;
    return sc_format(arena, "%zu of %s%s %s supported%s%s%s", supported,
                     sc_counted(arena, count, has_nodes ? "kind" : "architecture"),
                     has_nodes ? " of node" : "", supported == 1 ? "is" : "are", stated->stated ? " on " : "",
                     stated->stated ? sc_driver_name(arena, stated) : "",
                     has_code ? "" : "; no device code was found");
}

static void fill_table(table *state)
{
    symcheck_report *report = state->command->report;
    const symcheck_target *settings = state->command->settings;
    asked_rows asked = rows_to_fill(state->command);
    sc_value *rows = sc_set_new(report->sections, "support", SC_ARRAY);
    sc_findings fewest = {0};
    size_t supported = 0;
    bool doubts_compat = false;
    SC_EACH (each, asked) {
        support found = support_of(state, (*each)->gpu);
        sc_value *row = add_row(rows, (*each)->gpu, found);
        sc_findings failures = found.oldest ? (sc_findings){0} : found.limits;
        failures = (*each)->driver ? failures_on_stated(state, *each, row) : failures;
        supported += !failures.count;
        SC_EACH (finding, found.remarks) {
            /* A row that counts on cuda-compat holds for data centre GPUs alone. */
            bool is_of_compat = sc_equal((*finding)->cause.id, sc_cause_compat_library_in_doubt.id);
            if (is_of_compat ? !doubts_compat : !failures.count && supported == 1 && is_doubt(*finding))
                SC_PUSH(report->arena, report->findings, *finding);
            doubts_compat |= is_of_compat;
        }
        if (settings->target.driver.gpus.count || settings->nodes.count)
            SC_APPEND(report->arena, report->findings, failures);
        else if (!fewest.count || found.oldest || (!(*each)->driver && failures.count < fewest.count))
            fewest = failures;
    }
    /* The GPU that comes nearest to passing shows why none does. */
    if (!supported)
        SC_APPEND(report->arena, report->findings, fewest);
    report->summary = summary_of(state, supported, asked.count);
}

/* The releases of CuTe DSL whose runtime launches every export among the files. */
static void add_runtime_range(const table *state)
{
    sc_arena *arena = state->command->arena;
    sc_dsl_releases runtimes = ~(sc_dsl_releases)0, loaders = runtimes;
    SC_EACH (file, state->model->files) {
        if (!file->file || file->package || (!file->file->is.dso && file->file->is.kind != SC_RELOCATABLE))
            continue;
        sc_module module = {file->item->name, file->item->place, file->file};
        if (sc_read_module(arena, state->command, &module))
            continue;
        sc_dsl_export export = sc_dsl_export_in(arena, &module);
        runtimes &= export.made_by ? export.runtimes.all : runtimes;
        loaders &= export.made_by ? export.loaders.all : loaders;
    }
    if (!~runtimes)
        return;
    sc_value *range = sc_set_new(state->command->report->sections, "runtime", SC_OBJECT);
    sc_set_text(range, "linked", sc_dsl_requirement(arena, runtimes));
    sc_set_text(range, "load_module", sc_dsl_requirement(arena, runtimes & loaders));
}

void sc_supports_command(sc_command *command, const sc_scan_request *request)
{
    symcheck_report *report = command->report;
    if (command->settings->snapshots.count || command->settings->drivers.count || command->probes) {
        sc_report_bad_input(report, "the target",
                            "supports tries every driver itself, and takes one driver or a table of nodes; "
                            "`scan` answers for snapshots, for several drivers or for this machine");
        return;
    }
    table state = {command, sc_select_for_scan(command, request), .model = &(sc_model){0}};
    if (report->bad_input)
        return;
    state.selection.models = SC_NEW(command->arena, sc_map);
    /* Each copy of the target must know them. */
    sc_sites(command->arena, &command->target);
    state.may_bring_libcuda = sc_may_bring_libcuda(command->arena, &command->target);
    sc_expect_links(command->arena, &command->link.isolation);
    fill_table(&state);
    add_runtime_range(&state);
    /* Each verdict has applied it, and used its own part of it. */
    report->policy = (sc_policy){0};
}
