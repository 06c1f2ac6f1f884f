#include "core/report/writers.h"

#include <inttypes.h>

static sc_value *only_item(sc_value *parent, const char *key)
{
    return sc_set_new(sc_set_new(parent, key, SC_ARRAY), NULL, SC_OBJECT);
}

static sc_value *set_message(sc_value *parent, const char *key, const char *text)
{
    sc_value *message = sc_set_new(parent, key, SC_OBJECT);
    sc_set_text(message, "text", text);
    return message;
}

static void add_rule(sc_arena *arena, sc_value *rule, const char *code)
{
    sc_bytes bytes = sc_code_page(code);
    const char *page = sc_dup_n(arena, bytes.data, bytes.size);
    /* A page is a heading, a paragraph that says what the code means, and more. */
    sc_bytes body = sc_from(bytes, sc_find(bytes, 0, "\n\n") + 2);
    const char *meaning = sc_dup_n(arena, body.data, sc_find(body, 0, "\n\n"));
    sc_set_text(rule, "id", code);
    set_message(rule, "shortDescription", sc_replace(arena, code, "-", " "));
    set_message(rule, "fullDescription", sc_trim(arena, sc_replace(arena, meaning, "\n", " ")));
    sc_set_text(set_message(rule, "help", page), "markdown", page);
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
    return files.count && !sc_contains(files, finding->subject) ? files.at[0] : finding->subject;
}

static void add_result(sc_value *results, const sc_finding *finding)
{
    sc_value *result = sc_set_new(results, NULL, SC_OBJECT);
    sc_set_text(result, "ruleId", finding->prose.shown.code);
    sc_set_text(result, "level", sc_severity_name(finding->prose.shown.severity));
    /* The text starts with the level and the code, up to a space. */
    set_message(result, "message", strchr(sc_finding_text(results->arena, finding), ' ') + 1);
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
        add_rule(arena, sc_set_new(rules, NULL, SC_OBJECT), *code);
    return root;
}
