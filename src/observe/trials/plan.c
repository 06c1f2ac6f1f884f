#include "observe/trials/trials.h"

#include "core/format/cuda_names.h"
#include "environment/model/sources.h"
#include "environment/rules/parts.h"

const sc_package *sc_package_of_module(const sc_trials *trials, const char *module)
{
    sc_arena *arena = trials->report->arena;
    SC_EACH (package, trials->selected->packages) {
        sc_strings tops = module ? sc_top_modules(arena, *package) : (sc_strings){0};
        SC_EACH (top, tops)
            if (sc_equal(module, *top) || sc_starts(module, sc_format(arena, "%s.", *top)))
                return *package;
    }
    return NULL;
}

/* A trial that is there already is not added again. */
static sc_value *add_trial(sc_trials *trials, const char *kind, sc_trial trial)
{
    trial.order = sc_value_new(trials->report->arena, SC_OBJECT);
    sc_set_text(trial.order, "kind", kind);
    SC_EACH (earlier, trials->all)
        if (sc_equal(earlier->name, trial.name)) {
            earlier->effect = SC_MIN(earlier->effect, trial.effect);
            return trial.order;
        }
    SC_PUSH(trials->report->arena, trials->all, trial);
    return trial.order;
}

static void add_import(sc_trials *trials, const char *module, const sc_package *package, sc_effect effect)
{
    sc_arena *arena = trials->report->arena;
    sc_value *order =
        add_trial(trials, "import", (sc_trial){sc_format(arena, "import %s", module), effect, package});
    sc_set_strings(order, "modules", sc_list_of(arena, module));
    sc_set_boolean(order, "is_root", effect == SC_FAILS);
}

/* The module of the package's own name stands for it. Of several others, any may be a stray script. */
static void import_package(sc_trials *trials, const sc_package *package)
{
    sc_arena *arena = trials->report->arena;
    sc_strings tops = sc_top_modules(arena, package), public = {0};
    SC_EACH (top, tops) {
        if (sc_glob(sc_replace(arena, package->name, "-", "[._]"), sc_lower_case(arena, *top))) {
            add_import(trials, *top, package, SC_FAILS);
            return;
        }
        if (**top != '_' && !strstr(*top, "._"))
            SC_PUSH(arena, public, *top);
    }
    SC_EACH (top, public)
        add_import(trials, *top, package, public.count == 1 ? SC_FAILS : SC_MAY_FAIL);
}

/* The doctor selects only a part of the packages. One that no other of those requires stands for its root. */
static bool is_root_of_selection(const sc_trials *trials, const sc_package *package)
{
    bool is_required = trials->model->command->settings->imports.count;
    SC_EACH (user, package->required_by)
        is_required = is_required || sc_list_has_package(trials->selected->packages, *user);
    return package->manager == SC_PIP && (sc_is_root(trials->model, package) || !is_required);
}

static void plan_imports(sc_trials *trials)
{
    SC_EACH (module, trials->model->command->settings->imports)
        if (trials->model->environments.count == 1 || sc_package_of_module(trials, *module))
            add_import(trials, *module, sc_package_of_module(trials, *module), SC_FAILS);
    SC_EACH (package, trials->selected->packages)
        if (is_root_of_selection(trials, *package))
            import_package(trials, *package);
    SC_EACH (finding, trials->report->findings) {
        const char *module = sc_fact_of(*finding, SC_OPEN_MODULE).text;
        if (sc_package_of_module(trials, module))
            add_import(trials, module, sc_package_of_module(trials, module), SC_MAY_FAIL);
    }
}

/* A compiler runs once for each GPU in the row's range, and a kernel on this machine's GPU. */
static void add_row(sc_trials *trials, const char *kind, sc_trial trial, const sc_value *row, sc_strings tool)
{
    sc_arena *arena = trials->report->arena;
    const char *from = sc_get_text(row, "compiles_from"), *below = sc_get_text(row, "compiles_below"),
               *name = trial.name;
    sc_gpus gpus = from ? trials->model->target->driver.gpus : (sc_gpus){&(sc_gpu){0}, 1};
    SC_EACH (gpu, gpus) {
        if (from &&
            (gpu->arch < sc_arch_parse(from).number || (below && gpu->arch >= sc_arch_parse(below).number)))
            continue;
        /* A JIT that goes on with a compiler which does not know the GPU asks it for another. */
        unsigned arch = sc_get(row, "emits") ? 0 : gpu->arch;
        trial.name = arch ? sc_format(arena, "%s for %s", name, sc_gpu_name(arena, arch)) : name;
        sc_value *order = add_trial(trials, kind, trial);
        sc_set_number(order, "arch", arch);
        sc_set_text(order, "tried_as", sc_get_text(row, "tried_as"));
        sc_set_strings(order, tool.count ? "tool" : "code",
                       tool.count ? tool : sc_get_strings(arena, row, "code"));
    }
}

/* With modules to import, only what their packages require counts. */
static bool is_used(const sc_trials *trials, const sc_package *package)
{
    sc_strings imports = trials->model->command->settings->imports;
    SC_EACH (module, imports) {
        const sc_package *user = sc_package_of_module(trials, *module);
        if (user && sc_list_has_package(sc_requirement_closure(trials->report->arena, user, true), package))
            return true;
    }
    return !imports.count;
}

static sc_trial trial_of_row(const sc_trials *trials, sc_part_check *job, const sc_value *row,
                             const char *name)
{
    sc_arena *arena = trials->report->arena;
    const char *with = sc_get_text(row, "with"), *need = sc_get_text(row, "need");
    const sc_catalog *catalog =
        sc_catalog_at(arena, job->search.target->catalogs, trials->selected->is->site, SC_PIP);
    if (!sc_tool_row_applies(&job->search, row) || !job->search.package ||
        (with && !sc_installed(catalog, with)))
        return (sc_trial){0};
    const sc_package *package = sc_installed(catalog, job->search.package->name);
    bool is_needed =
        trials->launches || job->search.target->driver.gpus.count || sc_is_root(trials->model, package);
    return (sc_trial){name, is_needed && (!need || sc_equal(need, "always")) ? SC_FAILS : SC_MAY_FAIL,
                      package && is_used(trials, package) ? package : NULL};
}

static void plan_profile(sc_trials *trials, sc_part_check job)
{
    sc_arena *arena = trials->report->arena;
    SC_EACH (row, job.profile->trials) {
        sc_trial trial = trial_of_row(trials, &job, row->value, sc_get_text(row->value, "name"));
        bool compiles = sc_get(row->value, "compiles_from");
        if (trial.package && (compiles || trials->launches))
            add_row(trials, compiles ? "compiler" : "kernel", trial, row->value, (sc_strings){0});
    }
    SC_EACH (tool, job.search.found) {
        sc_trial trial =
            trial_of_row(trials, &job, tool->row, sc_format(arena, "%s: %s", job.profile->title, tool->name));
        const char *variable = sc_equal(sc_get_text(tool->row, "kind"), "command")
                                   ? sc_deciding_variable(&job.search, tool->row)
                                   : NULL;
        trial.tool = tool->path;
        if (trial.package && sc_get(tool->row, "tried_as"))
            add_row(trials, "compiler", trial, tool->row,
                    variable ? sc_words(arena, sc_target_variable(job.search.target, variable), " ")
                             : sc_list_of(arena, tool->path));
    }
}

void sc_plan_trials(sc_trials *trials)
{
    sc_arena *arena = trials->report->arena;
    sc_target *target = sc_copy(arena, trials->model->target, sizeof *target);
    target->sites = (sc_strings){0};
    SC_EACH (site, trials->selected->is->sites)
        SC_PUSH(arena, target->sites, site->path);
    sc_packages installed = sc_packages_in(arena, target->tree, trials->selected->sites);
    /* Kernels take longest, so they start first. The rules have told of the toolchains' faults. */
    SC_EACH (profile, target->profiles)
        plan_profile(trials, sc_check_toolchain(sc_report_in(arena), *profile, target, installed, NULL));
    plan_imports(trials);
}
