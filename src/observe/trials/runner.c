#include "observe/trials/trials.h"

#include "core/base/embedded.h"
#include "core/os/scratch.h"

SC_EMBED(runner_source, SC_SOURCE_ROOT "/src/observe/trials/runner.py")
SC_EMBED(worker_source, SC_SOURCE_ROOT "/src/observe/trials/worker.py")
SC_EMBED(tools_source, SC_SOURCE_ROOT "/src/observe/trials/tools.py")

/* A first import from a network file system takes much longer than a link or a probe. */
enum { TIME_LIMITS_FOR_A_TRIAL = 4, MODULES_IN_A_NAME = 4 };

static const char *plan_of(sc_arena *arena, const sc_trials *trials)
{
    sc_value *plan = sc_value_new(arena, SC_OBJECT), *orders = sc_set_new(plan, "trials", SC_ARRAY),
             *variables = sc_set_new(plan, "variables", SC_ARRAY);
    sc_set_text(plan, "site", trials->selected->is->site.path);
    sc_set_number(plan, "seconds",
                  (int64_t)trials->model->command->settings->seconds * TIME_LIMITS_FOR_A_TRIAL);
    sc_set_strings(plan, "sites", trials->target->sites);
    SC_EACH (trial, trials->all)
        sc_set(orders, NULL, trial->order);
    SC_EACH (profile, trials->model->target->profiles)
        SC_EACH (variable, (*profile)->trial_variables)
            sc_set_text(variables, NULL, *variable);
    sc_buffer text = {.arena = arena};
    sc_put_json(&text, plan);
    return text.data;
}

/* A virtual environment is known by the path that its interpreter is started with. A directory of PYTHONPATH
 * or of `pip install --target` has no interpreter of its own. */
static const char *python_of(sc_arena *arena, const sc_trials *trials)
{
    const sc_environment *environment = trials->selected->is;
    const char *prefix = environment->prefix;
    sc_strings sites =
        environment->interpreter.file ? trials->target->sites : sc_sites(arena, trials->model->target);
    SC_EACH (site, sites)
        prefix = prefix ? prefix : sc_prefix_of_site(arena, *site);
    bool is_virtual =
        prefix && sc_exists(arena, environment->site.tree, sc_path(arena, prefix, "pyvenv.cfg"));
    return is_virtual ? sc_path(arena, prefix, "bin/python") : environment->interpreter.place.path;
}

static void add_later(sc_trials *trials, const sc_value *result, sc_effect effect, const sc_package *package)
{
    sc_arena *arena = trials->report->arena;
    const char *modules = sc_join_some(arena, sc_get_strings(arena, result, "modules"), MODULES_IN_A_NAME);
    SC_EACH (earlier, trials->all)
        if (sc_equal(earlier->module, modules))
            return;
    SC_PUSH(arena, trials->all,
            {sc_format(arena, "import %s", modules), effect, package, modules, .result = result});
}

static void take_results(sc_trials *trials, sc_members planned, sc_members together)
{
    for (size_t i = 0; i < planned.count; i++) {
        const char *imported = sc_get_text(planned.at[i].value, "imported_as");
        trials->all.at[i].result = planned.at[i].value;
        if (imported)
            trials->all.at[i].name = sc_format(trials->report->arena, "import %s", imported);
        SC_EACH (submodule, sc_get_members(planned.at[i].value, "submodules"))
            add_later(trials, submodule->value, SC_MAY_FAIL, trials->all.at[i].package);
    }
    SC_EACH (order, together) {
        /* Modules that the user has named are imported in that order, so the reverse is only a risk. */
        bool is_risk = order > together.at && trials->model->command->settings->imports.count;
        add_later(trials, order->value, is_risk ? SC_MAY_FAIL : SC_FAILS, NULL);
    }
    SC_EACH (trial, trials->all) {
        trial->output = sc_get_text(trial->result, "output");
        trial->has_passed = sc_get_number(trial->result, "ok");
    }
}

const char *sc_run_trials(sc_trials *trials)
{
    sc_arena *arena = trials->report->arena;
    const char *python = python_of(arena, trials);
    if (!python)
        return "it has no interpreter";
    const char *scratch = sc_scratch_directory(arena), *runner = sc_path(arena, scratch, "runner.py");
    sc_scratch_write(arena, runner, (const char *)runner_source().data);
    sc_scratch_write(arena, sc_path(arena, scratch, "worker.py"), (const char *)worker_source().data);
    sc_scratch_write(arena, sc_path(arena, scratch, "symcheck_tools.py"), (const char *)tools_source().data);
    sc_scratch_write(arena, sc_path(arena, scratch, "plan.json"), plan_of(arena, trials));

    sc_program_result ran =
        sc_run_program(arena, SC_STRINGS(python, "-ISB", runner),
                       sc_target_variables(arena, trials->model->target), (sc_listener){0});
    const char *problem;
    const sc_value *results = sc_json_parse(arena, sc_text_bytes(ran.output), &problem);
    sc_strings said = sc_words(arena, ran.errors, "\n");
    if (sc_get_members(results, "trials").count != trials->all.count)
        return said.count ? SC_LAST(said) : "its interpreter has crashed";
    take_results(trials, sc_get_members(results, "trials"), sc_get_members(results, "together"));
    return NULL;
}
