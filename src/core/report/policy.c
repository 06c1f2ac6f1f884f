#include "core/base/document.h"
#include "core/report/writers.h"

static const sc_field rule_fields[] = {
    {"code", SC_STRING, true},
    {"subject", SC_STRING, true},
    {"reason", SC_STRING, true},
    {"file", SC_STRING},
    {"gpus", SC_ARRAY},
    {"drivers", SC_ARRAY},
    {0},
};
static const sc_field policy_fields[] = {
    {"policy", SC_NUMBER, true}, {"accept", SC_ARRAY, true, rule_fields}, {0}};

const char *sc_policy_add(sc_arena *arena, sc_policy *policy, sc_bytes text)
{
    const char *problem;
    const sc_value *root =
        sc_document_parse(arena, text, &(sc_document_format){"policy", 1, policy_fields}, &problem);
    if (!root)
        return problem;
    SC_EACH (rule, sc_get_members(root, "accept")) {
        const char *code = sc_get_text(rule->value, "code");
        if (sc_code_named(code) == SC_CODE_COUNT)
            return sc_format(arena, "\"%s\" is not a finding code", code);
        if (!*sc_trim(arena, sc_get_text(rule->value, "reason")))
            return sc_format(arena, "the rule for %s gives no reason", code);
        SC_PUSH(arena, *policy, rule->value);
    }
    return NULL;
}

const char *sc_fail_on_add(sc_arena *arena, sc_strings *fail_on, const char *list)
{
    sc_strings names = sc_words(arena, list, ", \t\r\n");
    SC_EACH (name, names) {
        const char *const *id = sc_ids_of_causes;
        while (*id && !sc_equal(*id, *name))
            id++;
        /* A misspelt name would let through what it was meant to stop. */
        if (!*id && sc_code_named(*name) == SC_CODE_COUNT)
            return sc_format(arena, "\"%s\" is neither a finding code nor a cause id", *name);
        SC_PUSH(arena, *fail_on, *name);
    }
    return names.count ? NULL : "no code to fail on was given";
}

/* "580" stands for 580.95.05 too. */
static bool lists_driver(const sc_value *rule, const char *version)
{
    SC_EACH (driver, sc_get_members(rule, "drivers")) {
        const char *rest = sc_after(version, driver->value->text);
        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

/* A pattern that starts with "./" may also be a path inside what was scanned. */
static bool is_path(sc_arena *arena, sc_strings given, const char *pattern, const char *path)
{
    return sc_equal(pattern, path) || sc_glob(pattern, path) || sc_glob(pattern, sc_basename(path)) ||
           (sc_starts(pattern, "./") && sc_glob(pattern + 2, sc_path_inside(arena, given, path)));
}

static bool lists_gpus(const sc_value *rule, const sc_finding *finding)
{
    const char *own = sc_fact_of(finding, "gpu").text;
    sc_strings gpus = own ? (sc_strings){&own, 1} : sc_fact_of(finding, "_seen_on_gpus").list;
    SC_EACH (gpu, gpus)
        if (!sc_matches(rule, "gpus", *gpu))
            return false;
    return true;
}

static bool covers(sc_arena *arena, sc_strings given, const sc_value *rule, const sc_finding *finding)
{
    const char *subject = sc_get_text(rule, "subject"), *file = sc_get_text(rule, "file"),
               *driver = sc_fact_of(finding, "_seen_on_driver").text;
    sc_strings files = sc_fact_of(finding, "files").list;
    return sc_equal(sc_get_text(rule, "code"), sc_code_name(finding->cause.code)) &&
           (is_path(arena, given, subject, finding->subject) ||
            sc_equal(subject, sc_fact_of(finding, "package").text)) &&
           (!file || !files.count || is_path(arena, given, file, files.at[0])) &&
           (!sc_get(rule, "gpus") || lists_gpus(rule, finding)) &&
           (!driver || !sc_get(rule, "drivers") || lists_driver(rule, driver));
}

void sc_policy_apply(sc_arena *arena, sc_policy policy, sc_strings given, sc_findings findings)
{
    SC_EACH (finding, findings)
        SC_EACH (rule, policy)
            if (!(*finding)->accepted && covers(arena, given, *rule, *finding))
                (*finding)->accepted = sc_get_text(*rule, "reason");
}

void sc_report_unused_rules(symcheck_report *report)
{
    sc_findings findings = report->findings;
    SC_EACH (rule, report->policy) {
        bool is_used = false;
        SC_EACH (finding, findings)
            is_used = is_used || covers(report->arena, report->given, *rule, *finding);
        if (!is_used)
            sc_report_add(report, &sc_cause_policy_rule_unused, SC_HARMLESS, sc_get_text(*rule, "subject"),
                          SC_FACTS({"rule_code", sc_get_text(*rule, "code")}));
    }
}

const char *sc_branch_in(sc_arena *arena, const char *driver)
{
    const char *number = driver ? strpbrk(driver, "0123456789") : NULL;
    if (!number)
        return NULL;
    /* A branch has three digits, and a CUDA version two. */
    size_t digits = strspn(number, "0123456789");
    return sc_dup_n(arena, number, digits < 3 ? strspn(number, "0123456789.") : digits);
}

const char *sc_path_inside(sc_arena *arena, sc_strings given, const char *path)
{
    const char *site = strstr(path, "-packages/"), *inside = site ? site + strlen("-packages/") : path;
    SC_EACH (top, given) {
        size_t size = strlen(*top) - sc_ends(*top, "/");
        if (strncmp(path, *top, size) != 0 || (path[size] && path[size] != '/'))
            continue;
        const char *below = path[size] ? path + size + 1 : sc_basename(path);
        /* An environment's own site is the same one under another Python. */
        const char *above = site && site > below ? sc_between(arena, below, site) : "";
        bool is_own_site = sc_glob("lib*/python*/*", above) && !sc_glob("*/*/*/*", above);
        inside = is_own_site ? inside : below;
        /* Several folders are told apart by their names. A wheel's name changes with each release. */
        if (given.count > 1 && path[size] && !sc_ends(*top, ".whl"))
            inside = sc_path(arena, sc_basename(sc_dup_n(arena, *top, size)), inside);
        break;
    }
    /* As JSON has it. */
    return sc_valid_utf8(arena, inside);
}

static const char *pattern_for(sc_arena *arena, sc_strings given, const char *path)
{
    const char *inside = sc_path_inside(arena, given, path);
    if (sc_equal(inside, path))
        return path;
    sc_buffer pattern = {.arena = arena};
    sc_put(&pattern, "./");
    for (; *inside; inside++)
        sc_putf(&pattern, "%s%c", strchr("*?[\\", *inside) ? "\\" : "", *inside);
    return pattern.data;
}

static sc_value *rule_for(sc_arena *arena, sc_strings given, const sc_finding *finding)
{
    sc_strings files = sc_fact_of(finding, "files").list;
    const char *subject = pattern_for(arena, given, finding->subject),
               *file = files.count ? pattern_for(arena, given, files.at[0]) : subject,
               *gpu = sc_fact_of(finding, "gpu").text,
               *driver = sc_branch_in(arena, sc_fact_of(finding, "driver_version").text);
    sc_value *rule = sc_value_new(arena, SC_OBJECT);
    sc_set_text(rule, "code", sc_code_name(finding->cause.code));
    sc_set_text(rule, "subject", subject);
    sc_set_text(rule, "file", sc_equal(file, subject) ? NULL : file);
    if (gpu)
        sc_set_strings(rule, "gpus", sc_list_of(arena, gpu));
    if (driver)
        sc_set_strings(rule, "drivers", sc_list_of(arena, driver));
    sc_set_text(rule, "reason", "it was there when this rule was written");
    return rule;
}

sc_value *sc_policy_extended(sc_arena *arena, const symcheck_report *report)
{
    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_number(root, "policy", 1);
    sc_value *rules = sc_set_new(root, "accept", SC_ARRAY);
    SC_EACH (rule, report->policy)
        sc_set(rules, NULL, sc_value_copy(arena, *rule));
    sc_map written = {0};
    SC_EACH (finding, sc_failures(report->arena, report)) {
        sc_value *rule = rule_for(arena, report->given, *finding);
        if (sc_map_add(arena, &written, sc_flat_text(arena, rule), rule))
            sc_set(rules, NULL, rule);
    }
    return root;
}
