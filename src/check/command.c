#include "check/command.h"

#include "check/target/environment.h"
#include "check/target/node.h"
#include "core/base/limits.h"

/* The loader read these when the process started; later changes do not reach it. */
static void add_startup_variables(sc_arena *arena, sc_target *target)
{
    sc_bytes all;
    if (sc_file_read(arena, "/proc/self/environ", SC_MAX_TEXT_SIZE, SC_COPY_FILE, &all, NULL) != 0)
        return;
    sc_strings texts = {0};
    for (size_t at = 0; at < all.size; at += strlen(sc_table_string(all, at)) + 1)
        SC_PUSH(arena, texts, sc_table_string(all, at));
    const sc_target at_start = {.environment = sc_variables_of(arena, texts)};
    SC_EACH (name, SC_STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD"))
        SC_PUSH(arena, target->environment, {*name, sc_target_variable(&at_start, *name)});
}

static const char *contradiction(const symcheck_target *settings, bool probes)
{
    bool elsewhere = settings->snapshots.count || settings->target.root;
    int fleets = !!settings->snapshots.count + !!settings->nodes.count + !!settings->drivers.count;
    if (fleets > 1)
        return "snapshots, a table of nodes and a list of drivers each say which machines are meant, so give "
               "one of them";
    if (settings->nodes.count && (settings->target.driver.stated || settings->target.driver.gpus.count))
        return "a table of nodes gives each node's GPU and driver, so name no others beside it";
    if (probes && (elsewhere || fleets || settings->target.driver.stated))
        return "a probe asks this machine's driver, so it cannot go with a stated driver, a sysroot or a "
               "snapshot";
    return elsewhere && (settings->flags & SYMCHECK_THIS_PROCESS)
               ? "this process is not in a sysroot or a snapshot"
               : NULL;
}

bool sc_has_fleet(const sc_command *command)
{
    const symcheck_target *settings = command->settings;
    return settings->snapshots.count || settings->nodes.count || settings->drivers.count;
}

bool sc_has_snapshot_files(const sc_command *command)
{
    return command->settings->snapshots.count && !command->target.root && !command->has_own_files;
}

static void place_prefixes(sc_command *command)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_strings typed = target->prefixes;
    target->prefixes = (sc_strings){0};
    SC_EACH (prefix, typed) {
        sc_place place = sc_target_place(arena, target, *prefix);
        if (!sc_has_snapshot_files(command) &&
            (place.tree != target->tree || !sc_is_directory(arena, place.tree, place.path))) {
            sc_report_bad_input(
                command->report, *prefix,
                sc_ends(*prefix, ".txt") || sc_ends(*prefix, ".lock")
                    ? "it is not an environment; `symcheck scan` checks a file of requirements"
                    : "the prefix is not a directory");
            return;
        }
        place.path = sc_normalize(arena, place.path);
        SC_PUSH(arena, target->prefixes, place.path);
        if (target->machine || SC_NATIVE_MACHINE & SC_WINDOWS || sc_has_snapshot_files(command))
            continue;
        /* The target's system follows from its files, and this machine's driver is not that of Windows. */
        if (sc_is_directory(arena, place.tree, sc_path(arena, place.path, "Lib/site-packages")) ||
            sc_is_windows_site(arena, place)) {
            target->machine = SC_WINDOWS_X86_64;
            command->probes = false;
        }
    }
}

static void make_target(sc_command *command, const sc_container *container)
{
    sc_arena *arena = command->arena;
    const symcheck_target *settings = command->settings;
    sc_target *target = &command->target;
    sc_access access = settings->flags & SYMCHECK_COPY_FILES ? SC_COPY_FILE : SC_MAP_FILE;
    *target = settings->target;
    target->local = sc_tree_cache_visit(arena, settings->local, access);
    target->container = container;
    target->root = container ? container->path : target->root;
    if (container)
        target->tree = sc_tree_of_container(arena, container);
    else
        target->tree = target->root ? sc_tree_cache_visit(arena, settings->in_root, access) : target->local;

    target->lazy = settings->flags & SYMCHECK_LAZY;
    target->this_process = settings->flags & SYMCHECK_THIS_PROCESS;

    if (!sc_has_snapshot_files(command)) {
        target->environment = (sc_variables){0};
        SC_APPEND(arena, target->environment,
                  container ? sc_variables_of(arena, container->environment) : settings->inherited);
        if (target->this_process)
            add_startup_variables(arena, target);
        if (settings->nodes.count && !target->root)
            sc_leave_out_toolkit(arena, target);
        SC_APPEND(arena, target->environment, settings->target.environment);
        sc_target_look_around(arena, target);
    }
    target->catalogs = sc_catalogs_new(arena, target->machine);
    target->environments = sc_environments_new(arena);
    if (!sc_has_fleet(command))
        sc_place_on_node(arena, target);
}

void sc_command_enter(sc_command *command, const char *image)
{
    sc_container *container = SC_NEW(command->arena, sc_container);
    const char *problem =
        command->probes
            ? "a probe asks this machine's driver, so it cannot go with an image; name the GPU and the driver"
            : sc_settings_read_image(command->arena, command->settings, image, container);
    if (problem) {
        sc_report_bad_input(command->report, image, problem);
        return;
    }
    make_target(command, container);
    if (container->cannot_start)
        sc_report_add(command->report, &sc_cause_image_cannot_start, SC_FAILS, image,
                      SC_FACTS({"problem", container->cannot_start}));
    if (container->lacks_variables)
        sc_report_add(command->report, &sc_cause_image_has_no_variables, SC_HARMLESS, image, NULL);
}

/* `doctor IMAGE` names an image where an environment is expected. */
static bool has_image_for_prefix(sc_command *command)
{
    const sc_target *given = &command->settings->target;
    return given->prefixes.count == 1 && !given->root &&
           !(command->settings->flags & SYMCHECK_THIS_PROCESS) &&
           sc_is_container(command->arena, given->prefixes.at[0]);
}

sc_command *sc_command_begin(symcheck_report *report, const symcheck_target *settings, bool has_own_files)
{
    if (!settings || settings->past_limit)
        sc_fail(report->arena, settings ? settings->refusal : sc_out_of_memory);
    unsigned flags = settings->flags;
    report->policy = settings->policy;
    report->baseline = settings->baseline;
    report->strict = flags & SYMCHECK_STRICT;
    report->fail_on = settings->fail_on;
    report->verbose = flags & SYMCHECK_VERBOSE;
    report->alerts_only = flags & SYMCHECK_ALERTS_ONLY;
    if (flags & (SYMCHECK_FOR_COMMAND | SYMCHECK_FOR_PYTHON))
        report->audience = flags & SYMCHECK_FOR_COMMAND ? SC_COMMAND_USER : SC_PYTHON_CALLER;

    sc_command *command = SC_NEW(report->arena, sc_command);
    *command = (sc_command){
        .report = report,
        .arena = report->arena,
        .settings = settings,
        .link = {{flags & SYMCHECK_ISOLATE, flags & SYMCHECK_ONE_THREAD, settings->seconds},
                 flags & SYMCHECK_NO_LINK ? SC_LINK_NOT_WANTED : SC_LINKED},
        .has_own_files = has_own_files,
        .probes = flags & (SYMCHECK_PROBE | SYMCHECK_LOAD_IMAGES),
    };
    const char *problem = settings->refusal ? settings->refusal : contradiction(settings, command->probes);
    if (problem) {
        sc_report_bad_input(report, "the target", problem);
    } else if (has_image_for_prefix(command)) {
        /* The doctor probes by default, and this machine's driver is not the image's. */
        command->probes = false;
        sc_command_enter(command, settings->target.prefixes.at[0]);
        command->target.prefixes = (sc_strings){0};
    } else {
        make_target(command, settings->target.container);
        place_prefixes(command);
    }
    return command;
}

void sc_probe_driver(sc_arena *arena, const sc_command *command, sc_target *target,
                     const sc_device_code *codes, size_t count)
{
    if (!command->probes)
        return;
    sc_strings environment = sc_target_variables(arena, target);
    SC_PUSH(arena, environment, NULL);
    sc_probe probe = {sc_driver_library(SC_NATIVE_MACHINE), environment.at, command->settings->seconds, {0}};
    sc_loader loader = sc_target_loader(arena, target, 0);
    sc_candidate found;
    if (target->this_process && sc_locate(arena, &loader, NULL, SC_LIBCUDA, &found) &&
        found.rule == SC_BY_RESIDENCE)
        probe.library = found.place.path;
    for (size_t i = 0; i < count && (command->settings->flags & SYMCHECK_LOAD_IMAGES); i++)
        SC_EACH (bundle, codes[i].bundles)
            SC_PUSH(arena, probe.bundles, bundle->bytes);

    target->driver = sc_driver_probe(arena, &probe);

    SC_APPEND(arena, target->driver.gpus, command->settings->target.driver.gpus);
}
