#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"

const sc_device_needs *sc_keep_device_needs(sc_arena *keep, const sc_job *job)
{
    sc_device_needs needs = {sc_keep_summary(keep, job->codes), sc_keep_floors(keep, job->floors)};
    SC_EACH (source, job->resolution->sources)
        needs.follows_driver |= (*source)->entry->is_discovered && (*source)->bound;
    bool asks = needs.code.bundles.count || needs.code.damage || needs.floors.count || needs.follows_driver;
    return asks ? sc_copy(keep, &needs, sizeof needs) : NULL;
}

static void judge_file(sc_arena *arena, sc_native_file *file, const sc_driver *driver)
{
    const sc_device_needs *needs = file->device_needs;
    size_t first = file->report->findings.count;
    file->device = sc_judge_device_code(file->report, &needs->code, driver, 0);
    sc_judge_floors(file->report, driver, needs->floors, NULL);
    /* Judging may take findings away as well, but only its own. */
    for (size_t i = first; i < file->report->findings.count; i++) {
        sc_finding *finding = file->report->findings.at[i];
        sc_add_facts(finding, SC_FACTS({"files", .list = sc_list_of(arena, file->item->name)}));
        if (finding->effect != SC_HARMLESS && file->file->is.dso)
            sc_attribute(finding, file->package);
    }
}

sc_model *sc_model_for_device(sc_model *model, sc_target *target)
{
    sc_arena *arena = model->arena;
    sc_model *copy = sc_copy(arena, model, sizeof *model);
    copy->target = target;
    sc_sites(arena, target);
    copy->files.at = model->files.count
                         ? sc_copy(arena, model->files.at, model->files.count * sizeof(sc_native_file))
                         : NULL;
    sc_driver driver = sc_driver_as_set(target);
    symcheck_report *empty = sc_report_in(arena);
    SC_EACH (file, copy->files) {
        const symcheck_report *checked = file->report;
        if (!checked)
            continue;
        bool has_own = checked->findings.count || file->device_needs || !model->was_judged;
        file->report = has_own ? sc_report_in(arena) : empty;
        sc_report_adopt_findings(file->report, checked);
        if (!model->was_judged) {
            file->report->modules = checked->modules;
            file->report->needs = checked->needs;
        }
        if (file->device_needs)
            judge_file(arena, file, &driver);
    }
    model->was_judged = true;
    return copy;
}
