/* From a target's settings to the world that one question is put to. */
#include "api/target.h"
#include "base/limits.h"

typedef struct asking {
    const symcheck_target *target;
    void (*work)(sc_question *, void *);
    void *context;
} asking;

/* The loader read these when the process started; later changes do not reach it. */
static void add_startup_variables(sc_arena *arena, sc_world *world)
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
        SC_PUSH(arena, world->environment, variable);
    }
}

static const char *contradiction(const symcheck_target *target, bool probes)
{
    bool elsewhere = target->snapshots.count || target->world.root;
    if (target->snapshots.count && target->world.root)
        return "a snapshot and a sysroot are two targets; give one";
    if (probes && (elsewhere || target->world.driver.stated))
        return "a probe asks this machine's driver, so it cannot go with a stated driver, a sysroot or a "
               "snapshot";
    return elsewhere && (target->flags & SYMCHECK_THIS_PROCESS)
               ? "this process is not in a sysroot or a snapshot"
               : NULL;
}

static bool place_prefixes(sc_question *question)
{
    sc_world *world = &question->world;
    sc_strings typed = world->prefixes;
    world->prefixes = (sc_strings){0};
    SC_EACH (prefix, typed) {
        sc_place place = sc_world_place(question->arena, world, *prefix);
        if (!question->target->snapshots.count &&
            (place.tree != world->tree || !sc_is_directory(question->arena, place.tree, place.path))) {
            sc_report_bad_input(question->report, *prefix, "the prefix is not a directory");
            return false;
        }
        SC_PUSH(question->arena, world->prefixes, sc_normalize(question->arena, place.path));
    }
    return true;
}

static bool make_world(sc_question *question)
{
    sc_arena *arena = question->arena;
    const symcheck_target *target = question->target;
    sc_world *world = &question->world;
    sc_access access = target->flags & SYMCHECK_COPY_FILES ? SC_COPY_FILE : SC_MAP_FILE;
    *world = target->world;
    world->local = target->local[access];
    world->tree = world->root ? target->in_root[access] : world->local;
    world->lazy = target->flags & SYMCHECK_LAZY;
    world->this_process = target->flags & SYMCHECK_THIS_PROCESS;
    sc_tree_visit(arena, world->local);
    if (world->root)
        sc_tree_visit(arena, world->tree);
    if (!target->snapshots.count) {
        /* A full vector, so that a push copies it. */
        world->environment =
            (sc_variables){target->inherited.at, target->inherited.count, target->inherited.count};
        if (world->this_process)
            add_startup_variables(arena, world);
        SC_EACH (variable, target->world.environment)
            SC_PUSH(arena, world->environment, *variable);
        sc_world_look_around(arena, world);
    }
    return place_prefixes(question);
}

void sc_settle(const symcheck_target *target, symcheck_report *report)
{
    report->strict = target->flags & SYMCHECK_STRICT;
    sc_policy_apply(target->policy, report);
}

static void run(symcheck_report *report, void *context)
{
    const asking *job = context;
    const symcheck_target *target = job->target;
    if (!target || target->past_limit)
        sc_fail(report->arena, target ? target->refusal : sc_out_of_memory);
    sc_question question = {
        .report = report,
        .arena = report->arena,
        .target = target,
        .link = {target->flags & SYMCHECK_ISOLATE, target->seconds,
                 target->flags & SYMCHECK_NO_LINK ? "it was not asked for" : NULL},
        .probes = target->flags & (SYMCHECK_PROBE | SYMCHECK_LOAD_IMAGES),
    };
    const char *problem = target->refusal ? target->refusal : contradiction(target, question.probes);
    if (problem)
        sc_report_bad_input(report, "the target", problem);
    else if (make_world(&question))
        job->work(&question, job->context);
    sc_settle(target, report);
}

symcheck_report *sc_ask(symcheck_target *target, void (*work)(sc_question *, void *), void *context)
{
    return sc_report_run(run, &(asking){target, work, context});
}

sc_stack sc_question_stack(const sc_question *question, sc_world *world)
{
    return (sc_stack){
        .world = world, .compiler = sc_orc_compiler(&question->link), .defined = &question->target->defined};
}

void sc_probe_driver(sc_arena *arena, const sc_question *question, sc_world *world,
                     const sc_device_code *codes, size_t count)
{
    if (!question->probes)
        return;
    sc_strings environment = {0};
    SC_EACH (variable, world->environment)
        if (variable->value && variable->value == sc_world_variable(world, variable->name))
            SC_PUSH(arena, environment, sc_format(arena, "%s=%s", variable->name, variable->value));
    SC_PUSH(arena, environment, NULL);
    sc_probe probe = {SC_LIBCUDA, environment.at, question->target->seconds, {0}};
    sc_loader loader = sc_world_loader(arena, world, 0);
    sc_candidate found;
    if (world->this_process && sc_locate(arena, &loader, NULL, SC_LIBCUDA, &found) &&
        sc_equal(found.rule, SC_RESIDENT_RULE))
        probe.library = found.place.path;
    for (size_t i = 0; i < count && (question->target->flags & SYMCHECK_LOAD_IMAGES); i++)
        SC_EACH (bundle, codes[i].bundles)
            SC_PUSH(arena, probe.bundles, bundle->bytes);

    world->driver = sc_driver_probe(arena, &probe);
    SC_EACH (gpu, question->target->world.driver.gpus)
        SC_PUSH(arena, world->driver.gpus, *gpu);
}
