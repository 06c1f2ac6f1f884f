#include "commands/rules.h"

#include "check/rules/node.h"
#include "environment/rules/picks.h"
#include "environment/rules/rules.h"
#include "environment/verdict/packages.h"
#include "environment/verdict/remedies.h"
#include "environment/verdict/verdict.h"

/* The rules, by their scope. Each file also goes through checks/pipeline.c, and checks/jits.c has those of
 * profiles. */
static sc_file_rule *const file_rules[] = {sc_check_python_tag, sc_check_recorded_size, sc_check_capability,
                                           NULL};
static void (*const package_rules[])(sc_model *) = {sc_check_numpy_interface, sc_check_absent_interfaces};
static sc_environment_rule *const environment_rules[] = {sc_check_interpreter, sc_check_unread_packages,
                                                         sc_check_platforms,   sc_check_package_pairs,
                                                         sc_check_gpu_parts,   sc_check_dll_copies};

/* What a GPU package requires is checked for that package's sake alone, and so is Python. */
static bool concerns_selection(const sc_model *model, const sc_selection *selection,
                               const sc_native_file *file)
{
    if (file->item->is_of_python)
        return sc_has_error(file);
    return !selection->gpu_sites.count || model->command->settings->imports.count || !file->package ||
           sc_map_get(&model->gpu_packages, file->package->directory) || sc_has_error(file);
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

void sc_run_file_rules(sc_model *model, sc_progress progress)
{
    sc_check_files(model, file_rules, progress);
    for (size_t i = 0; i < SC_COUNT(package_rules); i++)
        package_rules[i](model);
}

sc_checked sc_reach_verdict(symcheck_report *report, sc_model *model, const sc_selection *selection)
{
    sc_checked checked = {model, .jits = sc_alloc(report->arena, model->environments.count, sizeof(sc_jits))};
    sc_find_picks(report, model);
    sc_judge_files(report, model);
    SC_EACH (file, model->files)
        if (file->report && concerns_selection(model, selection, file)) {
            checked.modules += file->report->modules.count;
            sc_report_take(report, file->report);
        }
    sc_check_import_order(report, model->files);

    SC_EACH (selected, model->environments) {
        SC_EACH (package, (*selected)->packages)
            sc_report_package(report, (*package)->name, (*package)->version);
        for (size_t i = 0; i < SC_COUNT(environment_rules); i++)
            environment_rules[i](report, model, *selected);
        checked.jits[selected - model->environments.at] =
            sc_check_jits(report, model, *selected, selection->gpu_sites.count);
        sc_judge_packages(report, model, (*selected)->is);
        sc_offer_builds(report, model, (*selected)->is);
    }
    sc_drop_repeated_causes(report);
    sc_aim_searches(report, model);
    name_site(report, model);
    return checked;
}

sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress)
{
    sc_model *model = sc_model_of(report, command, target, selection);
    sc_run_file_rules(model, progress);
    return sc_reach_verdict(report, model, selection);
}
