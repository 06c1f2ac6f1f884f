#include "commands/commands.h"

#include "check/target/dsl_releases.h"
#include "check/target/node.h"
#include "core/knowledge/tables.h"
#include "environment/rules/rules.h"
#include "gpu/versions.h"

#include <stdlib.h>

typedef struct table {
    sc_command *command;
    sc_selection selection;
    sc_drivers drivers;
    const sc_model *model; /* of the last verdict */
} table;

/* What `scan` says for this GPU and driver. */
static symcheck_report *verdict_on(table *state, sc_gpu *gpu, const sc_driver *driver)
{
    sc_command *command = state->command;
    sc_arena *arena = command->arena;
    sc_target *target = sc_copy(arena, &command->target, sizeof *target);
    target->driver = *driver;
    target->driver.gpus = (sc_gpus){gpu, 1, 1};
    target->node_driver = NULL;
    target->compat = NULL;
    sc_place_on_node(arena, target);
    symcheck_report *report = sc_report_like(arena, command->report);
    sc_checked checked = sc_run_rules(report, command, target, &state->selection, (sc_progress){0});
    sc_conclude_scan(report, command, target, &state->selection, checked.modules);
    state->model = checked.model;
    command->report->bad_input |= report->bad_input;
    return report;
}

static sc_findings failures_of(const symcheck_report *report)
{
    return sc_failures(report->arena, report);
}

static sc_findings whatever_the_driver(sc_arena *arena, sc_findings failures)
{
    sc_findings lasting = {0};
    SC_EACH (finding, failures)
        if (!sc_fact_of(*finding, "driver").text)
            SC_PUSH(arena, lasting, *finding);
    return lasting;
}

/* The verdict stays as it is up to the first CUDA version that one of the failures waits for. */
static unsigned next_change(sc_findings failures)
{
    unsigned least = 0;
    SC_EACH (finding, failures)
        if ((*finding)->needs_cuda && (!least || (*finding)->needs_cuda < least))
            least = (*finding)->needs_cuda;
    return least;
}

typedef struct support {
    const sc_driver *oldest; /* NULL if none will do */
    sc_findings limits;      /* what fails on the driver before it, or on all */
    symcheck_report *passed;
} support;

static sc_drivers drivers_for(const table *state, unsigned arch)
{
    const sc_value *row = sc_gpu_row(arch);
    const char *last = sc_get_text(row, "last_driver");
    sc_drivers fitting = {0};
    SC_EACH (driver, state->drivers)
        if (driver->cuda >= sc_cuda_parse(sc_get_text(row, "cuda")) &&
            (!last || (driver->version && sc_driver_branch(driver) <= strtoul(last, NULL, 10))))
            SC_PUSH(state->command->arena, fitting, *driver);
    return fitting;
}

/* A newer driver is not always better, so they are tried from the oldest on. */
static support support_of(table *state, sc_gpu *gpu)
{
    sc_arena *arena = state->command->arena;
    sc_drivers drivers = drivers_for(state, gpu->arch);
    support found = {0};
    unsigned needed = 0;
    bool has_tried_newest = false;
    SC_EACH (driver, drivers) {
        /* An image's own libcuda may lift an older driver over the bound. */
        if (driver->cuda < needed && !sc_may_bring_libcuda(arena, &state->command->target))
            continue;
        symcheck_report *report = verdict_on(state, gpu, driver);
        sc_findings failures = failures_of(report);
        if (!failures.count)
            return (support){driver, found.limits, report};
        found.limits = failures;
        needed = next_change(failures);
        if (has_tried_newest || !whatever_the_driver(arena, failures).count)
            continue;
        has_tried_newest = true;
        sc_findings lasting =
            whatever_the_driver(arena, failures_of(verdict_on(state, gpu, &drivers.at[drivers.count - 1])));
        if (lasting.count)
            return (support){.limits = lasting};
    }
    return found;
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
        sc_strings others = sc_fact_of(*finding, package ? "packages" : "files").list;
        sc_add_once(arena, &names, package ? package : (*finding)->subject);
        SC_EACH (other, others)
            sc_add_once(arena, &names, *other);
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

/* Tegra's GPUs are part of an Arm processor. */
static sc_gpus gpus_to_list(const sc_command *command)
{
    sc_gpus named = command->settings->target.driver.gpus, gpus = {0};
    bool is_arm = (command->target.machine ? command->target.machine : SC_NATIVE_MACHINE) == EM_AARCH64;
    SC_EACH (gpu, named) {
        bool is_listed = false;
        SC_EACH (other, gpus)
            is_listed |= other->arch == gpu->arch && sc_equal(other->product, gpu->product);
        if (!is_listed)
            SC_PUSH(command->arena, gpus, *gpu);
    }
    SC_EACH (row, sc_known_gpus.members)
        if (!named.count && !sc_get(row->value, "renamed") && (is_arm || !sc_get_number(row->value, "tegra")))
            SC_PUSH(command->arena, gpus, {.arch = sc_arch_parse(sc_get_text(row->value, "arch")).number});
    return gpus;
}

static void adopt(symcheck_report *report, sc_findings findings)
{
    SC_APPEND(report->arena, report->findings, findings);
}

/* What could not be read, and what would run on the CPU, puts the whole table in doubt. */
static void adopt_doubts(symcheck_report *report, const symcheck_report *passed)
{
    SC_EACH (finding, passed->findings)
        if (sc_severity(*finding) == SYMCHECK_WARNING && !(*finding)->accepted &&
            ((*finding)->cause.code == SC_NOT_CHECKED || (*finding)->fault == SC_ONLY_FOR_CPU))
            SC_PUSH(report->arena, report->findings, *finding);
}

/* A row that counts on cuda-compat holds for data centre GPUs alone. */
static bool adopt_compat_doubt(symcheck_report *report, const symcheck_report *passed)
{
    SC_EACH (finding, passed->findings)
        if (sc_equal((*finding)->cause.id, sc_cause_compat_library_in_doubt.id)) {
            SC_PUSH(report->arena, report->findings, *finding);
            return true;
        }
    return false;
}

/* A row to fill: a GPU, and perhaps the driver and the machines that have it. */
typedef struct asked_row {
    sc_gpu *gpu;
    const sc_driver *driver; /* NULL if none was stated */
    sc_strings machines;
} asked_row;
typedef SC_VEC(asked_row *) asked_rows;

static asked_rows rows_to_fill(const sc_command *command)
{
    sc_arena *arena = command->arena;
    const symcheck_target *settings = command->settings;
    asked_rows rows = {0};
    sc_map kinds = {0};
    SC_EACH (node, settings->nodes)
        SC_EACH (gpu, node->driver.gpus) {
            const char *key = sc_format(arena, "%s %u %s", sc_driver_version(arena, &node->driver), gpu->arch,
                                        gpu->product ? gpu->product : "");
            if (sc_map_add(arena, &kinds, key,
                           sc_copy(arena, &(asked_row){gpu, &node->driver}, sizeof(asked_row))))
                SC_PUSH(arena, rows, sc_map_get(&kinds, key));
            asked_row *row = sc_map_get(&kinds, key);
            if (!row->machines.count || row->machines.at[row->machines.count - 1] != node->name)
                SC_PUSH(arena, row->machines, node->name);
        }
    sc_gpus gpus = settings->nodes.count ? (sc_gpus){0} : gpus_to_list(command);
    SC_EACH (gpu, gpus) {
        asked_row row = {gpu, settings->target.driver.stated ? &settings->target.driver : NULL};
        SC_PUSH(arena, rows, sc_copy(arena, &row, sizeof row));
    }
    return rows;
}

static bool has_device_code(const sc_model *model)
{
    for (size_t i = 0; model && i < model->files.count; i++)
        if (model->files.at[i].device_needs && model->files.at[i].device_needs->code.bundles.count)
            return true;
    return false;
}

static sc_findings failures_on_stated(table *state, const asked_row *asked, sc_value *row)
{
    sc_arena *arena = state->command->arena;
    sc_findings failures = failures_of(verdict_on(state, asked->gpu, asked->driver));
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

static void fill_table(table *state)
{
    symcheck_report *report = state->command->report;
    const symcheck_target *settings = state->command->settings;
    const sc_driver *stated = &settings->target.driver;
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
        if (!failures.count && !supported++ && found.passed)
            adopt_doubts(report, found.passed);
        doubts_compat = doubts_compat || (found.passed && adopt_compat_doubt(report, found.passed));
        if (stated->gpus.count || settings->nodes.count)
            adopt(report, failures);
        else if (!fewest.count || found.oldest || (!(*each)->driver && failures.count < fewest.count))
            fewest = failures;
    }
    /* The GPU that comes nearest to passing shows why none does. */
    if (!supported)
        adopt(report, fewest);
    sc_arena *arena = report->arena;
    report->summary =
        sc_format(arena, "%zu of %s%s %s supported%s%s%s", supported,
                  sc_counted(arena, asked.count, settings->nodes.count ? "kind" : "architecture"),
                  settings->nodes.count ? " of node" : "", supported == 1 ? "is" : "are",
                  stated->stated ? " on " : "", stated->stated ? sc_driver_name(arena, stated) : "",
                  has_device_code(state->model) ? "" : "; no device code was found");
}

/* The releases of CuTe DSL whose runtime launches every export among the files. */
static void add_runtime_range(const table *state)
{
    sc_arena *arena = state->command->arena;
    sc_dsl_releases runtimes = ~(sc_dsl_releases)0, loaders = runtimes;
    for (size_t i = 0; state->model && i < state->model->files.count; i++) {
        const sc_native_file *file = &state->model->files.at[i];
        if (!file->file || file->package || (!file->file->is.dso && file->file->is.kind != SC_RELOCATABLE))
            continue;
        sc_module module = {file->item->name, file->item->place, file->file};
        sc_dsl_export export = sc_read_module(arena, state->command, &module)
                                   ? (sc_dsl_export){0}
                                   : sc_dsl_export_in(arena, &module);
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
    table state = {command, sc_select_for_scan(command, request), sc_known_driver_versions(command->arena)};
    if (report->bad_input)
        return;
    state.selection.models = SC_NEW(command->arena, sc_map);
    /* Each copy of the target must know them. */
    sc_sites(command->arena, &command->target);
    sc_expect_links(command->arena, &command->link.isolation);
    fill_table(&state);
    add_runtime_range(&state);
    /* Each verdict has applied it, and used its own part of it. */
    report->policy = (sc_policy){0};
}
