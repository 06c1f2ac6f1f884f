#include "environment/rules/rules.h"

void sc_check_usage(sc_model *model)
{
    static const sc_cause *const causes[] = {&sc_cause_used_module_missing, &sc_cause_used_library_missing,
                                             &sc_cause_used_tool_missing};
    sc_arena *arena = model->arena;
    const char *site = model->environments.count ? model->environments.at[0]->is->site.path : NULL;
    SC_EACH (used, model->used) {
        if (used->path)
            continue;
        const char *name = sc_get_text(used->entry, "name"), *package = sc_get_text(used->entry, "package"),
                   *version = sc_get_text(used->entry, "version"), *path = sc_get_text(used->entry, "path");
        sc_finding *finding = sc_report_add(
            model->report, used->is_outdated ? &sc_cause_usage_outdated : causes[used->kind], SC_FAILS, name,
            SC_FACTS({"asker", package && version ? sc_format(arena, "%s %s", package, version) : package},
                     {"directory", sc_get_text(used->entry, "in")}, {"path", path}));
        sc_mark_seen(finding, used->is_outdated ? SC_MAY_FAIL : SC_FAILS);
        finding->origin = used->is_outdated ? package : name;
        if (used->kind == SC_USED_MODULE)
            path = sc_format(arena, "%s.*so", sc_replace(arena, name, ".", "/"));
        if (!used->is_outdated && !sc_name_holder(finding, model->target, site, path ? path : name) && path)
            sc_name_holder(finding, model->target, site, name);
        finding->culprit = finding->culprit ? finding->culprit : name;
        /* Reading may have found the same. */
        SC_EACH (file, model->files)
            if (file->report)
                SC_EACH (read, file->report->findings)
                    if (sc_equal((*read)->subject, name) && (*read)->fault != SC_FILE_GONE) {
                        (*read)->culprit = finding->culprit;
                        (*read)->yields = true;
                    }
    }
}

static bool is_used(const sc_model *model, const sc_finding *finding)
{
    SC_EACH (used, model->used) {
        bool is_of_package =
            used->package && sc_equal(used->package->name, sc_fact_of(finding, "package").text);
        if ((is_of_package && (used->kind == SC_USED_TOOL || used->is_outdated)) ||
            (used->path && sc_equal(used->path, sc_fact_of(finding, "path").text)))
            return true;
    }
    return false;
}

void sc_spare_unused_jits(symcheck_report *report, const sc_model *model,
                          const sc_selected_environment *selected)
{
    (void)selected;
    SC_EACH (finding, report->findings)
        if (model->command->settings->usage.count && (*finding)->fault == SC_OF_JIT &&
            (*finding)->effect == SC_FAILS && !is_used(model, *finding))
            (*finding)->effect = SC_MAY_FAIL;
}
