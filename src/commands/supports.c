#include "commands/supports.h"

#include "check/rules/pipeline.h"
#include "check/target/dsl_releases.h"
#include "check/target/node.h"
#include "commands/rules.h"
#include "commands/scan.h"
#include "core/knowledge/tables.h"
#include "core/report/group.h"
#include "core/report/prose.h"
#include "environment/rules/devices.h"
#include "gpu/versions.h"

#include <stdlib.h>

enum { MAJOR_VERSIONS = 32 };

typedef struct survey {
    sc_command *command;
    sc_selection selection;
    sc_drivers drivers;
    sc_model *models[MAJOR_VERSIONS]; /* by the driver's major version, for as far as that matters */
    sc_model *first;
    bool follows_driver;
    size_t modules;
    bool has_device_code;
} survey;

static sc_model *read_files(survey *state, const sc_target *on_device)
{
    sc_arena *arena = state->command->arena;
    sc_target *target = sc_copy(arena, on_device, sizeof *target);
    target->driver.gpus = (sc_gpus){0};
    symcheck_report *report = state->first ? sc_report_in(arena) : state->command->report;
    sc_model *model = sc_model_of(report, state->command, target, &state->selection);
    model->memory = SC_NEW(arena, sc_map);
    sc_run_file_rules(model, (sc_progress){0});
    state->modules = 0;
    SC_EACH (file, model->files) {
        state->modules += file->file && !file->item->is_of_python;
        state->follows_driver |= file->device_needs && file->device_needs->follows_driver;
        state->has_device_code |= file->device_needs && file->device_needs->code.bundles.count;
    }
    state->first = state->first ? state->first : model;
    return model;
}

/* What `scan` says for this GPU and driver. */
static symcheck_report *verdict_on(survey *state, sc_gpu *gpu, const sc_driver *driver)
{
    sc_command *command = state->command;
    sc_arena *arena = command->arena;
    sc_target *target = sc_copy(arena, &command->target, sizeof *target);
    target->driver = *driver;
    target->driver.gpus = (sc_gpus){gpu, 1, 1};
    target->node_driver = NULL;
    target->compat = NULL;
    sc_place_on_node(arena, target);
    sc_model **model = &state->models[SC_MIN(target->driver.cuda / 1000, MAJOR_VERSIONS - 1)];
    if (!*model)
        *model = state->first && !state->follows_driver ? state->first : read_files(state, target);
    symcheck_report *report = sc_report_like(arena, command->report);
    sc_reach_verdict(report, sc_model_for_device(*model, target), &state->selection);
    sc_conclude_scan(report, command, target, &state->selection, state->modules);
    return report;
}

static sc_findings failures_of(const symcheck_report *report)
{
    sc_findings failures = {0};
    sc_report_accept(report);
    SC_EACH (finding, report->findings)
        if (!(*finding)->accepted &&
            sc_severity(*finding) <= (report->strict ? SYMCHECK_WARNING : SYMCHECK_ERROR))
            SC_PUSH(report->arena, failures, *finding);
    return failures;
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

static sc_drivers drivers_for(const survey *state, unsigned arch)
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
static support support_of(survey *state, sc_gpu *gpu)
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
    sc_findings causes = sc_group_findings(arena, copies);
    SC_EACH (finding, causes) {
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
    SC_EACH (finding, findings)
        SC_PUSH(report->arena, report->findings, *finding);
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

static void fill_table(survey *state)
{
    enum { COMMON_ARCH = 90 };
    symcheck_report *report = state->command->report;
    const sc_driver *stated = &state->command->settings->target.driver;
    sc_gpus gpus = gpus_to_list(state->command);
    sc_value *rows = sc_set_new(report->sections, "support", SC_ARRAY);
    sc_findings example = {0};
    size_t supported = 0;
    bool doubts_compat = false;
    SC_EACH (gpu, gpus) {
        support found = support_of(state, gpu);
        sc_value *row = add_row(rows, gpu, found);
        sc_findings failures = found.oldest ? (sc_findings){0} : found.limits;
        if (stated->stated) {
            failures = failures_of(verdict_on(state, gpu, stated));
            sc_set_boolean(row, "on_driver", !failures.count);
        }
        if (!failures.count && !supported++ && found.passed)
            adopt_doubts(report, found.passed);
        doubts_compat = doubts_compat || (found.passed && adopt_compat_doubt(report, found.passed));
        if (stated->gpus.count)
            adopt(report, failures);
        else if (gpu->arch == COMMON_ARCH)
            example = failures;
    }
    if (!supported)
        adopt(report, example);
    sc_arena *arena = report->arena;
    report->summary =
        sc_format(arena, "%zu of %s %s supported%s%s%s", supported,
                  sc_counted(arena, gpus.count, "architecture"), supported == 1 ? "is" : "are",
                  stated->stated ? " on " : "", stated->stated ? sc_driver_name(arena, stated) : "",
                  state->has_device_code ? "" : "; no device code was found");
}

/* The releases of CuTe DSL whose runtime launches every export among the files. */
static void add_runtime_range(const survey *state)
{
    sc_arena *arena = state->command->arena;
    sc_dsl_releases runtimes = ~(sc_dsl_releases)0, loaders = runtimes;
    for (size_t i = 0; state->first && i < state->first->files.count; i++) {
        const sc_native_file *file = &state->first->files.at[i];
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
    if (sc_has_fleet(command) || command->probes) {
        sc_report_bad_input(report, "the target",
                            "supports tries every driver itself; `scan` answers for a fleet, for several "
                            "drivers or for this machine");
        return;
    }
    survey state = {command, sc_select_for_scan(command, request), sc_known_driver_versions(command->arena)};
    if (report->bad_input)
        return;
    /* Each copy of the target must know them. */
    sc_sites(command->arena, &command->target);
    sc_expect_links(command->arena, &command->link.isolation);
    fill_table(&state);
    add_runtime_range(&state);
    SC_EACH (finding, report->findings)
        report->bad_input |= (*finding)->cause.code == SC_BAD_INPUT &&
                             sc_equal((*finding)->cause.id, sc_cause_module_not_found.id);
    /* Each verdict has applied it, and used its own part of it. */
    report->policy = (sc_policy){0};
}
