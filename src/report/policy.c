#include "report/policy.h"

#include "base/document.h"
#include "base/map.h"

#include <symcheck/symcheck.h>

static const sc_field rule_fields[] = {{"code", SC_STRING, true, NULL},
                                       {"subject", SC_STRING, true, NULL},
                                       {"reason", SC_STRING, true, NULL},
                                       {0}};
static const sc_field policy_fields[] = {
    {"policy", SC_NUMBER, true, NULL}, {"accept", SC_ARRAY, true, rule_fields}, {0}};

const char *sc_policy_add(sc_arena *arena, sc_policy *policy, sc_bytes text)
{
    const char *problem;
    const sc_value *root =
        sc_document_parse(arena, text, &(sc_document_format){"policy", 1, policy_fields}, &problem);
    if (!root)
        return problem;
    sc_members rules = sc_get_members(root, "accept");
    SC_EACH (rule, rules) {
        const char *code = sc_get_text(rule->value, "code");
        if (sc_code_named(code) == SC_CODE_COUNT)
            return sc_format(arena, "\"%s\" is not a finding code", code);
        if (!*sc_trim(arena, sc_get_text(rule->value, "reason")))
            return sc_format(arena, "the rule for %s gives no reason", code);
        SC_PUSH(arena, *policy, rule->value);
    }
    return NULL;
}

static bool covers(const sc_value *rule, const sc_finding *finding)
{
    const char *pattern = sc_get_text(rule, "subject");
    return sc_code_named(sc_get_text(rule, "code")) == finding->cause.code &&
           (sc_equal(pattern, finding->subject) || sc_glob(pattern, finding->subject) ||
            sc_glob(pattern, sc_basename(finding->subject)) ||
            sc_equal(pattern, sc_fact_of(finding, "package").text));
}

void sc_policy_apply(sc_policy policy, sc_findings findings)
{
    SC_EACH (finding, findings)
        SC_EACH (rule, policy)
            if (!(*finding)->accepted && covers(*rule, *finding))
                (*finding)->accepted = sc_get_text(*rule, "reason");
}

sc_value *sc_policy_extended(sc_arena *arena, sc_policy policy, sc_findings findings, bool strict)
{
    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_number(root, "policy", 1);
    sc_value *rules = sc_set_new(root, "accept", SC_ARRAY);
    SC_EACH (rule, policy)
        sc_set(rules, NULL, sc_value_copy(arena, *rule));
    sc_map written = {0};
    SC_EACH (each, findings) {
        const sc_finding *finding = *each;
        const char *code = sc_code_name(finding->cause.code);
        if (finding->accepted || finding->severity > (strict ? SYMCHECK_WARNING : SYMCHECK_ERROR) ||
            !sc_map_add(arena, &written, sc_format(arena, "%s %s", code, finding->subject), finding))
            continue;
        sc_value *rule = sc_set_new(rules, NULL, SC_OBJECT);
        sc_set_text(rule, "code", code);
        sc_set_text(rule, "subject", sc_dup(arena, finding->subject));
        sc_set_text(rule, "reason", "it was there when this rule was written");
    }
    return root;
}
