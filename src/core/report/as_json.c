#include "core/report/writers.h"

static void add_module(sc_value *modules, const symcheck_report *report, const sc_module_report *module)
{
    sc_value *object = sc_set_new(modules, NULL, SC_OBJECT);
    sc_set_text(object, "path", module->path);
    sc_set_text(object, "kind", module->kind);
    sc_set_text(object, "link", module->link);
    sc_value *unresolved = sc_set_new(object, "unresolved", SC_ARRAY);
    sc_value *resolved = sc_set_new(object, "resolved", SC_ARRAY);
    for (size_t i = 0; i < module->need_count; i++) {
        const sc_need *need = &report->needs.at[module->first_need + i];
        sc_value *row = sc_set_new(need->shown.provider ? resolved : unresolved, NULL, SC_OBJECT);
        sc_set_text(row, "name", need->shown.name);
        sc_set_text(row, "version", need->shown.version);
        sc_set_text(row, "demangled", sc_demangle(modules->arena, need->shown.name));
        sc_set_text(row, "provider", need->shown.provider);
        if (!need->shown.provider)
            sc_set_text(row, "fails", need->at_call ? "at first call" : "at load");
    }
    if (module->images)
        sc_set(object, "images", module->images);
}

sc_value *sc_finding_data(sc_arena *arena, const sc_finding *finding)
{
    sc_value *object = sc_value_new(arena, SC_OBJECT);
    sc_set_text(object, "code", sc_code_name(finding->cause.code));
    sc_set_text(object, "cause_id", finding->cause.id);
    sc_set_text(object, "severity", sc_severity_name(sc_severity(finding)));
    sc_set_text(object, "evidence", sc_evidence_name(finding->evidence));
    sc_set_text(object, "subject", finding->subject);
    sc_set_text(object, "message", finding->prose.shown.message);
    SC_EACH (fact, finding->facts)
        if (fact->name[0] != '_' && fact->text)
            sc_set_text(object, fact->name, fact->text);
        else if (fact->name[0] != '_')
            sc_set_strings(object, fact->name, fact->list);
    return object;
}

static void add_finding(sc_value *findings, const sc_finding *finding)
{
    const symcheck_finding *shown = &finding->prose.shown;
    sc_value *object = sc_finding_data(findings->arena, finding);
    sc_set(findings, NULL, object);
    sc_value *searched = finding->searched.count ? sc_set_new(object, "searched", SC_ARRAY) : NULL;
    SC_EACH (place, finding->searched)
        sc_set_text(searched, NULL, place->shown.path);
    if (finding->prose.details.count)
        sc_set_strings(object, "details", finding->prose.details);
    sc_set_text(object, "cause", shown->cause);
    sc_set_text(object, "fix", shown->fix ? shown->fix : "");
    sc_set_text(object, "checked", finding->prose.checked);
    sc_set_text(object, "accepted", shown->accepted);
    sc_set_text(object, "text", sc_finding_text(findings->arena, finding));
}

sc_value *sc_device_code_of(sc_arena *arena, const sc_value *report)
{
    if (sc_get(report, "device_code"))
        return sc_get(report, "device_code");
    sc_value *by_path = sc_value_new(arena, SC_OBJECT);
    sc_map listed = {0};
    sc_strings given = sc_get_strings(arena, report, "scanned");
    SC_EACH (module, sc_get_members(report, "modules")) {
        const char *path = sc_get_text(module->value, "path");
        sc_strings targets = {0};
        SC_EACH (image, sc_get_members(module->value, "images")) {
            const char *arch = sc_get_text(image->value, "arch");
            bool is_cubin = sc_equal(sc_get_text(image->value, "kind"), "cubin");
            if (arch && !sc_equal(sc_get_text(image->value, "format"), "lto"))
                sc_add_once(arena, &targets, is_cubin ? arch : sc_replace(arena, arch, "sm_", "compute_"));
        }
        path = path ? sc_path_inside(arena, given, path) : NULL;
        if (path && sc_map_add(arena, &listed, path, path))
            sc_set_text(by_path, path, sc_join(arena, targets, " "));
    }
    return by_path;
}

sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report)
{
    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_number(root, "schema", 1);
    sc_set_boolean(root, "ok", sc_report_status(report) == SYMCHECK_OK);
    sc_set_text(root, "summary", report->summary);
    if (report->change)
        sc_set(root, "change", report->change);
    if (report->packages->members.count)
        sc_set(root, "packages", report->packages);
    if (report->given.count)
        sc_set_strings(root, "scanned", report->given);
    sc_value *searched = sc_set_new(root, "searched", SC_ARRAY);
    SC_EACH (entry, report->searched) {
        sc_value *row = sc_set_new(searched, NULL, SC_OBJECT);
        sc_set_text(row, "path", entry->shown.path);
        sc_set_text(row, "origin", entry->shown.origin);
        sc_set_text(row, "status", entry->shown.status);
    }
    sc_value *modules = sc_set_new(root, "modules", SC_ARRAY);
    SC_EACH (module, report->modules)
        add_module(modules, report, *module);
    /* A fleet's report is kept as a baseline, and its modules and notes would be most of it. */
    bool is_brief = report->audience == SC_COMMAND_USER && !report->verbose && report->given.count &&
                    sc_get(report->sections, "machines");
    if (is_brief) {
        sc_set(root, "device_code", sc_device_code_of(arena, root));
        sc_set_number(root, "notes_left_out", (int64_t)sc_report_count(report, SYMCHECK_NOTE));
        modules->members.count = 0;
    }
    sc_value *findings = sc_set_new(root, "findings", SC_ARRAY);
    SC_EACH (finding, report->findings)
        if (!is_brief || sc_severity(*finding) != SYMCHECK_NOTE)
            add_finding(findings, *finding);
    if (report->faults && report->faults->members.count)
        sc_set(root, "faults", report->faults);
    SC_APPEND(arena, root->members, report->sections->members);
    return root;
}
