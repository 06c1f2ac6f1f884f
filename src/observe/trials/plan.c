#include "observe/trials/trials.h"

#include "environment/rules/parts.h"

const sc_package *sc_package_of_module(const sc_trials *trials, const char *module)
{
    while (module && !sc_map_get(&trials->packages, module)) {
        const char *dot = strrchr(module, '.');
        module = dot ? sc_between(trials->report->arena, module, dot) : NULL;
    }
    return module ? sc_map_get(&trials->packages, module) : NULL;
}

const char *sc_open_module(const sc_finding *finding)
{
    sc_strings path = sc_fact_of(finding, "load_path").list;
    return path.count && sc_severity(finding) == SYMCHECK_WARNING ? path.at[0] : NULL;
}

sc_finding *sc_foreseen(const sc_trials *trials, const sc_trial *trial)
{
    SC_EACH (finding, trials->report->findings) {
        bool is_of_root = trial->is_root && trial->package && sc_severity(*finding) == SYMCHECK_ERROR &&
                          sc_equal(sc_fact_of(*finding, "root").text, trial->package->name);
        bool is_of_tool = trial->tool && (*finding)->cause.code != SC_NOT_CHECKED &&
                          sc_equal(sc_fact_of(*finding, "path").text, trial->tool);
        bool is_open = !trial->is_root && trial->module && sc_equal(trial->module, sc_open_module(*finding));
        if (is_of_root || is_of_tool || is_open)
            return *finding;
    }
    return NULL;
}

/* Returns its order, to be completed. A trial that is there already is not added again. */
static sc_value *add_trial(sc_trials *trials, sc_trial trial)
{
    trial.order = sc_value_new(trials->report->arena, SC_OBJECT);
    SC_EACH (earlier, trials->all)
        if (sc_equal(earlier->name, trial.name)) {
            earlier->effect = SC_MIN(earlier->effect, trial.effect);
            return trial.order;
        }
    sc_set_number(trial.order, "arch", trial.arch);
    sc_set_boolean(trial.order, "is_root", trial.is_root);
    sc_set_boolean(trial.order, "is_kernel", trial.is_kernel);
    sc_set_boolean(trial.order, "is_foreseen", sc_foreseen(trials, &trial));
    SC_PUSH(trials->report->arena, trials->all, trial);
    return trial.order;
}

/* A package stands for the module that it is named after, or else for its public ones. */
static sc_strings modules_of(sc_arena *arena, const sc_package *package)
{
    sc_strings public = {0};
    SC_EACH (top, sc_top_modules(arena, package)) {
        const char *name = sc_normal_name(arena, *top, strlen(*top));
        if (sc_equal(package->name, name) || sc_starts(package->name, sc_format(arena, "%s-", name)))
            return sc_list_of(arena, *top);
        if (**top != '_' && !strstr(*top, "._"))
            SC_PUSH(arena, public, *top);
    }
    return public;
}

static void add_import(sc_trials *trials, const char *module, const sc_package *package, sc_effect effect)
{
    sc_arena *arena = trials->report->arena;
    sc_trial trial = {sc_format(arena, "import %s", module), effect, package, module,
                      .is_root = effect == SC_FAILS};
    sc_value *order = add_trial(trials, trial);
    sc_set_strings(order, "modules", sc_list_of(arena, module));
    if (!package || !trial.is_root || sc_has_named_roots(trials->model))
        return;
    bool has_native_code = false;
    SC_EACH (row, package->files)
        has_native_code = has_native_code || sc_ends(row->path, ".so");
    sc_strings users = {0};
    SC_EACH (user, package->required_by)
        SC_APPEND(arena, users, modules_of(arena, *user));
    sc_set_strings(order, "users", users);
    sc_set_boolean(order, "is_whole_package", sc_is_root(trials->model, package));
    sc_set_boolean(order, "has_native_code", has_native_code);
}

/* The roots, and what those without a module of their own require: such a one is only a name for others. */
static sc_package_list packages_to_import(const sc_trials *trials)
{
    sc_arena *arena = trials->report->arena;
    sc_package_list packages = {0};
    SC_EACH (package, trials->selected->packages) {
        /* The doctor selects only some packages. One that no other of those requires stands for its root. */
        bool is_required = sc_has_named_roots(trials->model);
        SC_EACH (user, (*package)->required_by)
            is_required = is_required || SC_HOLDS(trials->selected->packages, *user);
        if ((*package)->manager == SC_PIP && (sc_is_root(trials->model, *package) || !is_required))
            SC_PUSH(arena, packages, *package);
    }
    for (size_t i = 0; i < packages.count; i++)
        if (!modules_of(arena, packages.at[i]).count)
            SC_EACH (wanted, packages.at[i]->requirements) {
                const sc_package *other = sc_installed(packages.at[i]->catalog, wanted->name);
                if (wanted->active && other && !SC_HOLDS(packages, other))
                    SC_PUSH(arena, packages, other);
            }
    return packages;
}

static void plan_imports(sc_trials *trials)
{
    SC_EACH (module, trials->model->imports)
        if (trials->model->environments.count == 1 || sc_package_of_module(trials, *module))
            add_import(trials, *module, sc_package_of_module(trials, *module), SC_FAILS);
    SC_EACH (package, packages_to_import(trials)) {
        sc_strings modules = modules_of(trials->report->arena, *package);
        /* Of several, any may be a stray script. */
        SC_EACH (module, modules)
            add_import(trials, *module, *package, modules.count == 1 ? SC_FAILS : SC_MAY_FAIL);
    }
    SC_EACH (finding, trials->report->findings) {
        const char *module = sc_open_module(*finding);
        if (sc_package_of_module(trials, module))
            add_import(trials, module, sc_package_of_module(trials, module), SC_MAY_FAIL);
    }
}

/* A compiler runs once for each GPU in the row's range, and a kernel on this machine's GPU. */
static void add_row(sc_trials *trials, sc_trial trial, const sc_value *row, sc_strings tool)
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
        trial.arch = sc_get(row, "emits") ? 0 : gpu->arch;
        trial.name = trial.arch ? sc_format(arena, "%s for %s", name, sc_gpu_name(arena, trial.arch)) : name;
        trial.is_kernel = !from && !tool.count;
        sc_value *order = add_trial(trials, trial);
        sc_set_text(order, "tried_as", sc_get_text(row, "tried_as"));
        sc_set_strings(order, tool.count ? "tool" : "code",
                       tool.count ? tool : sc_get_strings(arena, row, "code"));
    }
}

/* With modules to import, only what their packages require counts. */
static bool is_used(const sc_trials *trials, const sc_package *package)
{
    SC_EACH (chosen, trials->model->chosen)
        if (sc_list_has_package(sc_requirement_closure(trials->report->arena, *chosen, true), package))
            return true;
    return false;
}

/* It has no package if the row does not count. */
static sc_trial trial_of_row(const sc_trials *trials, sc_part_check *job, const sc_value *row)
{
    const char *with = sc_get_text(row, "with");
    if (!sc_tool_row_applies(&job->search, row) || !job->search.package ||
        (with && !sc_package_named(job->search.installed, with)))
        return (sc_trial){0};
    const sc_package *package = sc_installed(
        sc_catalog_at(trials->report->arena, trials->target->catalogs, trials->selected->is->site, SC_PIP),
        job->search.package->name);
    const char *need = sc_get(row, "need") ? sc_get_text(row, "need") : "if-chosen";
    /* What only came as another package's dependency may never be used. */
    bool fails =
        sc_equal(need, "always") || (sc_equal(need, "if-chosen") && sc_is_chosen(trials->model, package));
    return (sc_trial){sc_get_text(row, "name"), fails ? SC_FAILS : SC_MAY_FAIL,
                      is_used(trials, package) ? package : NULL};
}

static void plan_profile(sc_trials *trials, sc_part_check job)
{
    sc_arena *arena = trials->report->arena;
    SC_EACH (row, job.profile->trials) {
        sc_trial trial = trial_of_row(trials, &job, row->value);
        if (trial.package && (sc_get(row->value, "compiles_from") || trials->launches))
            add_row(trials, trial, row->value, (sc_strings){0});
    }
    SC_EACH (tool, job.search.found) {
        sc_trial trial = trial_of_row(trials, &job, tool->row);
        trial.name = sc_format(arena, "%s: %s", job.profile->title, tool->name);
        const char *variable = sc_equal(sc_get_text(tool->row, "kind"), "command")
                                   ? sc_deciding_variable(&job.search, tool->row)
                                   : NULL;
        trial.tool = tool->path;
        if (trial.package && sc_get(tool->row, "tried_as"))
            add_row(trials, trial, tool->row,
                    variable ? sc_words(arena, sc_target_variable(job.search.target, variable), " ")
                             : sc_list_of(arena, tool->path));
    }
}

void sc_plan_trials(sc_trials *trials)
{
    sc_arena *arena = trials->report->arena;
    sc_target *target = trials->target = SC_COPY(arena, *trials->model->target);
    target->sites = (sc_strings){0};
    SC_EACH (site, trials->selected->is->sites)
        SC_PUSH(arena, target->sites, site->path);
    SC_EACH (package, sc_packages_of_environment(arena, target, trials->selected->is))
        if ((*package)->manager == SC_PIP)
            SC_EACH (top, sc_top_modules(arena, *package))
                sc_map_add(arena, &trials->packages, *top, *package);
    sc_packages installed = sc_packages_in(arena, target->tree, trials->selected->sites);
    /* Kernels take longest, so they start first. The rules have told of the toolchains' faults. */
    SC_EACH (profile, target->profiles)
        plan_profile(trials, sc_check_toolchain(sc_report_in(arena), *profile, target, installed, NULL));
    plan_imports(trials);
}
