#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"

const sc_device_needs *sc_keep_device_needs(sc_arena *keep, const sc_job *job)
{
    symcheck_report *floors = sc_report_in(keep);
    sc_report_adopt_findings(floors, job->floors);
    sc_device_needs needs = {sc_summarise_device_code(keep, job->codes), floors};
    SC_EACH (source, job->resolution->sources)
        needs.follows_driver |= (*source)->entry->is_discovered && (*source)->bound;
    return SC_COPY(keep, needs);
}

static void judge_file(sc_native_file *file, const sc_driver *driver)
{
    symcheck_report *report = file->report;
    size_t first = report->findings.count;
    file->device = sc_judge_device_code(report, &file->device_needs->code, driver, 0);
    sc_judge_floors(report, driver, file->device_needs->floors);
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
    SC_EACH (file, copy->files) {
        const symcheck_report *checked = file->report;
        if (!checked)
            continue;
        file->report = sc_report_in(arena);
        sc_report_adopt_findings(file->report, checked);
        if (!model->was_judged) {
            file->report->modules = checked->modules;
            file->report->needs = checked->needs;
        }
        if (file->device_needs)
            judge_file(file, &driver);
    }
    model->was_judged = true;
    return copy;
}
