#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"

const sc_device_needs *sc_keep_device_needs(sc_arena *keep, const sc_job *job)
{
    bool follows_driver = false;
    SC_EACH (source, job->resolution->sources)
        follows_driver |= (*source)->entry->is_discovered && (*source)->bound;
    if (!job->codes->bundles.count && !job->codes->damage && !job->floors->findings.count && !follows_driver)
        return NULL;
    symcheck_report *floors = sc_report_in(keep);
    sc_report_adopt_findings(floors, job->floors);
    return SC_CLONE(keep, sc_device_needs, sc_summarise_device_code(keep, job->codes), floors,
                    follows_driver);
}

static void judge_file(sc_native_file *file, const sc_target *target, const sc_driver *driver,
                       const char *on_arm)
{
    symcheck_report *report = file->report;
    size_t first = report->findings.count;
    sc_check_on_arm(report, target, on_arm, file->item->name, file->file->is.machine);
    if (file->device_needs) {
        file->device = sc_judge_device_code(report, &file->device_needs->code, driver, 0);
        sc_judge_floors(report, driver, file->device_needs->floors);
    }
    for (size_t i = first; i < report->findings.count; i++) {
        sc_finding *finding = report->findings.at[i];
        sc_add_facts(finding, SC_FACTS({"files", .list = sc_list_of(report->arena, file->item->name)}));
        if (finding->effect != SC_HARMLESS && file->file->is.dso)
            sc_attribute(finding, file->package);
    }
}

sc_model *sc_model_for_device(sc_model *model, sc_target *target)
{
    sc_arena *arena = model->arena;
    sc_model *copy = SC_COPY(arena, *model);
    copy->target = target;
    sc_sites(arena, target);
    copy->files.at = sc_copy(arena, model->files.at, model->files.count * sizeof(sc_native_file));
    sc_driver driver = sc_driver_as_set(target);
    const char *on_arm = sc_product_on_arm(arena, driver.gpus);
    symcheck_report *empty = sc_report_in(arena);
    SC_EACH (file, copy->files) {
        const symcheck_report *checked = file->report;
        if (!checked)
            continue;
        bool has_own = checked->findings.count || file->device_needs || on_arm || !model->was_judged;
        file->report = has_own ? sc_report_in(arena) : empty;
        sc_report_adopt_findings(file->report, checked);
        if (!model->was_judged) {
            file->report->modules = checked->modules;
            file->report->needs = checked->needs;
        }
        if (file->file)
            judge_file(file, target, &driver, on_arm);
    }
    model->was_judged = true;
    return copy;
}
