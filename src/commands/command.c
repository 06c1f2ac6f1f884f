/* From a target's settings to the target that one command is put to. */
#include "commands/command.h"

#include "base/limits.h"

#include <unistd.h>

typedef struct asking {
    const symcheck_target *settings;
    void (*work)(sc_command *, void *);
    void *context;
} asking;

/* The loader read these when the process started; later changes do not reach it. */
static void add_startup_variables(sc_arena *arena, sc_target *target)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "LD_PRELOAD"};
    sc_bytes all;
    if (sc_file_read(arena, "/proc/self/environ", SC_MAX_TEXT_SIZE, SC_COPY_FILE, &all, NULL) != 0)
        return;
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        sc_variable variable = {names[i], NULL};
        for (const char *text = (const char *)all.data; text < (const char *)all.data + all.size;
             text += strlen(text) + 1)
            if (sc_starts(text, names[i]) && text[strlen(names[i])] == '=')
                variable.value = text + strlen(names[i]) + 1;
        SC_PUSH(arena, target->environment, variable);
    }
}

static const char *contradiction(const symcheck_target *settings, bool probes)
{
    bool elsewhere = settings->snapshots.count || settings->target.root;
    if (settings->snapshots.count && settings->target.root)
        return "a snapshot and a sysroot are two targets; give one";
    if (probes && (elsewhere || settings->target.driver.stated))
        return "a probe asks this machine's driver, so it cannot go with a stated driver, a sysroot or a "
               "snapshot";
    return elsewhere && (settings->flags & SYMCHECK_THIS_PROCESS)
               ? "this process is not in a sysroot or a snapshot"
               : NULL;
}

static bool place_prefixes(sc_command *command)
{
    sc_target *target = &command->target;
    sc_strings typed = target->prefixes;
    target->prefixes = (sc_strings){0};
    SC_EACH (prefix, typed) {
        sc_place place = sc_target_place(command->arena, target, *prefix);
        if (!command->settings->snapshots.count &&
            (place.tree != target->tree || !sc_is_directory(command->arena, place.tree, place.path))) {
            sc_report_bad_input(command->report, *prefix, "the prefix is not a directory");
            return false;
        }
        SC_PUSH(command->arena, target->prefixes, sc_normalize(command->arena, place.path));
    }
    return true;
}

static bool make_target(sc_command *command)
{
    sc_arena *arena = command->arena;
    const symcheck_target *settings = command->settings;
    sc_target *target = &command->target;
    sc_access access = settings->flags & SYMCHECK_COPY_FILES ? SC_COPY_FILE : SC_MAP_FILE;
    *target = settings->target;
    target->local = sc_tree_cache_visit(arena, settings->local[access]);
    target->tree = target->root ? sc_tree_cache_visit(arena, settings->in_root[access]) : target->local;
    target->lazy = settings->flags & SYMCHECK_LAZY;
    target->this_process = settings->flags & SYMCHECK_THIS_PROCESS;

    if (!settings->snapshots.count) {
        /* A full vector, so that a push copies it. */
        target->environment =
            (sc_variables){settings->inherited.at, settings->inherited.count, settings->inherited.count};
        if (target->this_process)
            add_startup_variables(arena, target);
        SC_EACH (variable, settings->target.environment)
            SC_PUSH(arena, target->environment, *variable);
        sc_target_look_around(arena, target);
    }
    return place_prefixes(command);
}

void sc_settle(const symcheck_target *settings, symcheck_report *report)
{
    report->strict = settings->flags & SYMCHECK_STRICT;
    sc_policy_apply(settings->policy, report);
}

static void run(symcheck_report *report, void *context)
{
    const asking *job = context;
    const symcheck_target *settings = job->settings;
    if (!settings || settings->past_limit)
        sc_fail(report->arena, settings ? settings->refusal : sc_out_of_memory);
    sc_command command = {
        .report = report,
        .arena = report->arena,
        .settings = settings,
        .link = {{settings->flags & SYMCHECK_ISOLATE, settings->flags & SYMCHECK_ONE_THREAD,
                  settings->seconds},
                 settings->flags & SYMCHECK_NO_LINK ? "it was not asked for" : NULL},
        .probes = settings->flags & (SYMCHECK_PROBE | SYMCHECK_LOAD_IMAGES),
    };
    const char *problem = settings->refusal ? settings->refusal : contradiction(settings, command.probes);
    if (problem)
        sc_report_bad_input(report, "the target", problem);
    else if (make_target(&command))
        job->work(&command, job->context);
    sc_settle(settings, report);
}

symcheck_report *sc_run_command(symcheck_target *settings, void (*work)(sc_command *, void *), void *context)
{
    return sc_report_run(run, &(asking){settings, work, context});
}

sc_setup sc_command_setup(const sc_command *command, sc_target *target)
{
    return (sc_setup){.target = target,
                      .compiler = sc_orc_compiler(&command->link),
                      .defined = &command->settings->defined};
}

void sc_probe_driver(sc_arena *arena, const sc_command *command, sc_target *target,
                     const sc_device_code *codes, size_t count)
{
    if (!command->probes)
        return;
    sc_strings environment = {0};
    SC_EACH (variable, target->environment)
        if (variable->value && variable->value == sc_target_variable(target, variable->name))
            SC_PUSH(arena, environment, sc_format(arena, "%s=%s", variable->name, variable->value));
    SC_PUSH(arena, environment, NULL);
    sc_probe probe = {SC_LIBCUDA, environment.at, command->settings->seconds, {0}};
    sc_loader loader = sc_target_loader(arena, target, 0);
    sc_candidate found;
    if (target->this_process && sc_locate(arena, &loader, NULL, SC_LIBCUDA, &found) &&
        sc_equal(found.rule, SC_RESIDENT_RULE))
        probe.library = found.place.path;
    for (size_t i = 0; i < count && (command->settings->flags & SYMCHECK_LOAD_IMAGES); i++)
        SC_EACH (bundle, codes[i].bundles)
            SC_PUSH(arena, probe.bundles, bundle->bytes);

    target->driver = sc_driver_probe(arena, &probe);
    if (target->driver.probe_not_started && !codes) {
        sc_finding *finding = sc_report_add(command->report, SC_NOT_CHECKED, SYMCHECK_WARNING, SC_LIBCUDA,
                                            "the driver was not probed");
        finding->shown.cause = target->driver.probe_not_started;
        finding->shown.fix = "pass --no-probe, or name the driver with --driver";
    }
    SC_EACH (gpu, command->settings->target.driver.gpus)
        SC_PUSH(arena, target->driver.gpus, *gpu);
}
