#include "core/report/writers.h"

#include "core/base/map.h"

#include <inttypes.h>

static sc_value *only_item(sc_value *parent, const char *key)
{
    return sc_set_new(sc_set_new(parent, key, SC_ARRAY), NULL, SC_OBJECT);
}

static void add_rule(sc_value *rules, const char *code)
{
    sc_value *rule = sc_set_new(rules, NULL, SC_OBJECT);
    sc_set_text(rule, "id", code);
    sc_bytes bytes = sc_code_page(code);
    const char *page = sc_dup_n(rules->arena, bytes.data, bytes.size);
    sc_set_text(sc_set_new(rule, "shortDescription", SC_OBJECT), "text",
                sc_replace(rules->arena, code, "-", " "));
    /* A page is a heading, a paragraph that says what the code means, and more. */
    sc_bytes body = sc_from(bytes, sc_find(bytes, 0, "\n\n") + 2);
    const char *meaning = sc_dup_n(rules->arena, body.data, sc_find(body, 0, "\n\n"));
    sc_set_text(sc_set_new(rule, "fullDescription", SC_OBJECT), "text",
                sc_trim(rules->arena, sc_replace(rules->arena, meaning, "\n", " ")));
    sc_value *help = sc_set_new(rule, "help", SC_OBJECT);
    sc_set_text(help, "text", page);
    sc_set_text(help, "markdown", page);
}

/* Code scanning follows a result from run to run by this, so wording takes no part in it. */
static const char *fingerprint(sc_arena *arena, const sc_finding *finding)
{
    const char *identity = sc_format(arena, "%s\n%s", finding->cause.id, finding->prose.shown.subject);
    return sc_format(arena, "%016" PRIx64, sc_hash_bytes(identity, strlen(identity), 0));
}

/* The subject may be a package, a variable or a symbol. Then a file that it breaks is the place to show. */
static const char *file_of(const sc_finding *finding)
{
    sc_strings files = sc_fact_of(finding, "files").list;
    const char *subject = finding->prose.shown.subject;
    return files.count && !sc_contains(files, subject) ? files.at[0] : subject;
}

static void add_result(sc_value *results, const sc_finding *finding)
{
    sc_value *result = sc_set_new(results, NULL, SC_OBJECT);
    sc_set_text(result, "ruleId", finding->prose.shown.code);
    sc_set_text(result, "level", sc_severity_name(finding->prose.shown.severity));
    sc_buffer text = {.arena = results->arena};
    sc_putf(&text, "%s\n", finding->prose.shown.message);
    sc_render_finding_body(&text, finding, false);
    sc_set_text(sc_set_new(result, "message", SC_OBJECT), "text", text.data);
    sc_value *place = sc_set_new(only_item(result, "locations"), "physicalLocation", SC_OBJECT);
    sc_set_text(sc_set_new(place, "artifactLocation", SC_OBJECT), "uri",
                sc_uri_path(results->arena, file_of(finding)));
    /* A binary has no lines, but code scanning wants a region. */
    sc_set_number(sc_set_new(place, "region", SC_OBJECT), "startLine", 1);
    sc_set_text(sc_set_new(result, "partialFingerprints", SC_OBJECT), "primaryLocationLineHash",
                fingerprint(results->arena, finding));
    if (finding->prose.shown.accepted) {
        sc_value *suppression = only_item(result, "suppressions");
        sc_set_text(suppression, "kind", "external");
        sc_set_text(suppression, "justification", finding->prose.shown.accepted);
    }
}

sc_value *sc_report_sarif(sc_arena *arena, const symcheck_report *report)
{
    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_text(root, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    sc_set_text(root, "version", "2.1.0");
    sc_value *run = only_item(root, "runs");
    sc_value *driver = sc_set_new(sc_set_new(run, "tool", SC_OBJECT), "driver", SC_OBJECT);
    sc_set_text(driver, "name", "symcheck");
    sc_set_text(driver, "version", SC_VERSION);
    sc_value *rules = sc_set_new(driver, "rules", SC_ARRAY);
    sc_set_boolean(only_item(run, "invocations"), "executionSuccessful", !report->bad_input);
    sc_value *results = sc_set_new(run, "results", SC_ARRAY);
    sc_strings codes = {0};
    SC_EACH (finding, report->findings) {
        /* GitHub shows every result as an open alert, even one that is suppressed. */
        if (report->alerts_only && (sc_severity(*finding) == SYMCHECK_NOTE || (*finding)->accepted))
            continue;
        sc_add_once(arena, &codes, (*finding)->prose.shown.code);
        add_result(results, *finding);
    }
    SC_EACH (code, codes)
        add_rule(rules, *code);
    return root;
}
