#include "commands/commands.h"

#include "environment/graph/graph.h"
#include "environment/verdict/judge.h"

/* Every rule of a scan. Before them, each file goes through check/rules/pipeline.c, as a named module does.
 */
static const struct {
    sc_file_rule *of_file;
    void (*of_files)(sc_model *model);
    sc_environment_rule *of_environment;
    sc_environment_rule *of_device; /* the same, where the GPU or the driver bears on it */
} rules[] = {
    {.of_file = sc_check_python_tag},
    {.of_file = sc_check_recorded_size},
    {.of_file = sc_check_stray_extension},
    {.of_file = sc_check_capability},
    {.of_files = sc_check_c_interfaces},
    {.of_files = sc_find_intermediates},
    {.of_files = sc_check_import_order},
    {.of_files = sc_check_usage},
    {.of_environment = sc_check_interpreter},
    {.of_environment = sc_check_unread_packages},
    {.of_environment = sc_check_platforms},
    {.of_environment = sc_check_package_pairs},
    {.of_environment = sc_check_dll_copies},
    {.of_device = sc_check_gpu_parts},
    {.of_device = sc_check_jits},
    {.of_device = sc_spare_unused_jits},
};

static void run_file_rules(symcheck_report *report, const sc_model *model, const sc_native_file *file)
{
    SC_EACH (rule, SC_ALL(rules))
        if (rule->of_file)
            rule->of_file(report, model, file);
}

/* All that does not depend on the GPU and the driver; and for a single target, its device code too. */
static sc_model *read_model(sc_arena *arena, const sc_command *command, sc_target *target,
                            const sc_selection *selection, sc_progress progress)
{
    sc_model *model = sc_model_of(sc_report_in(arena), command, target, selection);
    sc_check_files(model, run_file_rules, progress);
    SC_EACH (rule, SC_ALL(rules)) {
        if (rule->of_files)
            rule->of_files(model);
        SC_EACH (selected, model->environments)
            if (rule->of_environment)
                rule->of_environment(model->report, model, *selected);
    }
    sc_find_owners(model);
    sc_build_graph(model);
    return model;
}

/* A JIT may pick its runtime by the driver's major version, and only then are the files read again. */
static sc_model *shared_model(const sc_command *command, const sc_target *target,
                              const sc_selection *selection, sc_progress progress)
{
    sc_arena *arena = command->arena;
    const char *major = sc_format(arena, "%u", target->driver.cuda / 1000);
    sc_model *model = sc_map_get(selection->models, "any");
    model = model ? model : sc_map_get(selection->models, major);
    if (model)
        return model;
    sc_target *without_gpus = sc_copy(arena, target, sizeof *target);
    without_gpus->driver.gpus = (sc_gpus){0};
    model = read_model(arena, command, without_gpus, selection, progress);
    bool follows_driver = false;
    SC_EACH (file, model->files)
        follows_driver |= file->device_needs && file->device_needs->follows_driver;
    sc_map_set(arena, selection->models, follows_driver ? major : "any", model);
    return model;
}

/* What a GPU package requires is checked for that package's sake alone, and so is Python. */
static bool concerns_selection(const sc_model *model, const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if (sc_severity(*finding) == SYMCHECK_ERROR)
            return true;
    return !file->item->is_of_python && (!sc_is_only_for_gpu(model) || !file->package ||
                                         sc_map_get(&model->gpu_packages, file->package->directory));
}

/* `report` gains those that are of no one file. */
static sc_placed_faults gather_faults(symcheck_report *report, sc_model *model)
{
    sc_placed_faults faults = {0};
    SC_EACH (file, model->files) {
        if (!file->report)
            continue;
        if (file->cache && !file->package && !file->item->is_named && sc_has_problem(file))
            sc_judge_cache_entry(model, file);
        SC_EACH (finding, file->report->findings)
            SC_PUSH(model->arena, faults, {*finding, file, file->package});
    }
    size_t placed = 0;
    sc_report_adopt_findings(report, model->report);
    SC_EACH (selected, model->environments) {
        SC_EACH (rule, SC_ALL(rules))
            if (rule->of_device)
                rule->of_device(report, model, *selected);
        for (; placed < report->findings.count; placed++) {
            const char *name = sc_fact_of(report->findings.at[placed], "package").text;
            const sc_package *package =
                name ? sc_installed(sc_catalog_of(model, (*selected)->is->site), name) : NULL;
            if (package)
                SC_PUSH(model->arena, faults, {report->findings.at[placed], .package = package});
        }
    }
    return faults;
}

/* Where there is only one, text names it once, and gives the paths in it from there. */
static void name_site(symcheck_report *report, const sc_model *model)
{
    const sc_environment *only = model->environments.count == 1 ? model->environments.at[0]->is : NULL;
    if (!only || !only->prefix)
        return;
    report->site = report->real_site = only->site.path;
    SC_EACH (file, model->files) {
        const char *inside = sc_path_below(file->item->place.path, only->site.path), *name = file->item->name;
        if (inside && sc_ends(name, inside) && strlen(name) > strlen(inside)) {
            report->site = sc_dup_n(report->arena, name, strlen(name) - strlen(inside) - 1);
            return;
        }
    }
}

sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress)
{
    sc_model *model = selection->models
                          ? sc_model_for_device(shared_model(command, target, selection, progress), target)
                          : read_model(report->arena, command, target, selection, progress);
    symcheck_report *of_packages = sc_report_in(report->arena);
    sc_placed_faults faults = gather_faults(of_packages, model);
    bool gpu_code_fails = false;
    SC_EACH (fault, faults)
        gpu_code_fails |= sc_is_gpu_fault(fault) && fault->finding->effect == SC_FAILS &&
                          fault->finding->fault != SC_OF_JIT;
    sc_judge(model, faults, gpu_code_fails ? sc_always_loaded(model->graph) : &(sc_map){0});

    sc_checked checked = {model};
    SC_EACH (file, model->files)
        if (file->report && concerns_selection(model, file)) {
            checked.modules += file->file != NULL;
            sc_report_take(report, file->report);
        }
    sc_report_take(report, of_packages);
    report->bad_input |= of_packages->bad_input;
    sc_join_causes(report, model, faults);
    SC_EACH (selected, model->environments) {
        sc_offer_builds(report, model, (*selected)->is);
        SC_EACH (package, (*selected)->packages)
            sc_report_package(report, (*package)->name, (*package)->version);
    }
    sc_aim_searches(report, model);
    name_site(report, model);
    return checked;
}
