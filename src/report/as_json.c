/* The report for a script; docs/schemas/report.schema.json describes it. */
#include "base/demangle.h"
#include "report/report.h"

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
        sc_set_text(row, "fails", need->fails);
    }
    if (module->images)
        sc_set(object, "images", module->images);
}

static void add_finding(sc_value *findings, const sc_finding *finding)
{
    sc_value *object = sc_set_new(findings, NULL, SC_OBJECT);
    sc_set_text(object, "code", finding->shown.code);
    sc_set_text(object, "severity", sc_severity_name(finding->shown.severity));
    sc_set_text(object, "subject", finding->shown.subject);
    sc_set_text(object, "message", finding->shown.message);
    if (finding->symbols.count)
        sc_set_strings(object, "symbols", finding->symbols);
    if (finding->details.count)
        sc_set_strings(object, "details", finding->details);
    if (finding->machines.count)
        sc_set_strings(object, "machines", finding->machines);
    sc_set_text(object, "cause", finding->shown.cause);
    sc_set_text(object, "fix", finding->shown.fix ? finding->shown.fix : "");
    sc_set_text(object, "checked", finding->checked);
    sc_set_text(object, "accepted", finding->shown.accepted);
}

sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report)
{
    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_number(root, "schema", 1);
    sc_set_boolean(root, "ok", symcheck_report_ok(report));
    sc_set_text(root, "summary", report->summary);
    sc_value *searched = sc_set_new(root, "searched", SC_ARRAY);
    SC_EACH (entry, report->searched) {
        sc_value *row = sc_set_new(searched, NULL, SC_OBJECT);
        sc_set_text(row, "path", entry->path);
        sc_set_text(row, "origin", entry->origin);
        sc_set_text(row, "status", entry->status);
    }
    sc_value *modules = sc_set_new(root, "modules", SC_ARRAY);
    SC_EACH (module, report->modules)
        add_module(modules, report, *module);
    sc_value *findings = sc_set_new(root, "findings", SC_ARRAY);
    SC_EACH (finding, report->findings)
        add_finding(findings, *finding);
    SC_EACH (section, report->sections->members)
        sc_set(root, section->key, section->value);
    return root;
}
