#include "report/policy.h"

#include "base/document.h"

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
