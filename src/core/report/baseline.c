#include "core/report/baseline.h"

#include "core/base/json.h"
#include "core/report/policy.h"

typedef SC_VEC(const sc_value *) earlier_findings;

sc_strings sc_subjects_of(sc_arena *arena, const sc_value *earlier)
{
    static const char *const lists[] = {"subjects", "files", "missing_libraries"};
    sc_strings subjects = sc_words(arena, sc_get_text(earlier, "subject"), "");
    for (size_t i = 0; i < SC_COUNT(lists); i++) {
        sc_members items = sc_get_members(earlier, lists[i]);
        SC_EACH (item, items)
            if (item->value->text)
                SC_PUSH(arena, subjects, item->value->text);
    }
    return subjects;
}

static const char *key_of(sc_arena *arena, const char *code, const char *subject)
{
    return sc_format(arena, "%s\n%s", code, sc_basename(subject));
}

const char *sc_baseline_add(sc_arena *arena, sc_baseline *baseline, sc_bytes text)
{
    const char *problem;
    const sc_value *root = sc_json_parse(arena, text, &problem), *findings = sc_get(root, "findings");
    if (!root)
        return sc_format(arena, "%s; a baseline is a report that was written with --format json", problem);
    if (!findings || findings->type != SC_ARRAY || sc_get_number(root, "schema") != 1)
        return "it is not a report that was written with --format json";
    SC_EACH (finding, findings->members) {
        const char *code = sc_get_text(finding->value, "code");
        if (!code || !sc_get_text(finding->value, "severity"))
            return "one of its findings has no code or no severity";
        sc_strings subjects = sc_subjects_of(arena, finding->value);
        SC_EACH (subject, subjects) {
            const char *key = key_of(arena, code, *subject);
            sc_map_add(arena, baseline, key, SC_NEW(arena, earlier_findings));
            earlier_findings *known = sc_map_get(baseline, key);
            if (!known->count || known->at[known->count - 1] != finding->value)
                SC_PUSH(arena, *known, finding->value);
        }
    }
    return NULL;
}

/* A file is the same one whatever its environment or its image was called. */
static bool has_path(sc_strings earlier, sc_strings given, const char *path)
{
    const char *inside = sc_path_inside(given, path);
    if (!inside && sc_contains(given, path))
        inside = sc_basename(path);
    SC_EACH (each, earlier)
        if (sc_equal(*each, path) || sc_equal(*each, inside) ||
            (inside && sc_ends(*each, inside) && (*each)[strlen(*each) - strlen(inside) - 1] == '/'))
            return true;
    return false;
}

static bool has_all(sc_arena *arena, const sc_value *earlier, const sc_finding *finding, const char *list)
{
    sc_strings now = sc_fact_of(finding, list).list,
               before = now.count ? sc_get_strings(arena, earlier, list) : now;
    sc_map known = {0};
    SC_EACH (item, before)
        sc_map_add(arena, &known, *item, *item);
    SC_EACH (item, now)
        if (!sc_map_get(&known, *item))
            return false;
    return true;
}

/* What fails on a further GPU or driver is new. */
static bool was_there(sc_arena *arena, const sc_value *earlier, sc_strings given, const sc_finding *finding)
{
    const char *severity = sc_get_text(earlier, "severity"), *gpu = sc_fact_of(finding, "gpu").text,
               *driver = sc_fact_of(finding, "driver").text;
    sc_strings files = sc_fact_of(finding, "files").list,
               earlier_files = sc_get_strings(arena, earlier, "files");
    bool has_files = true;
    SC_EACH (file, files)
        has_files &= !earlier_files.count || has_path(earlier_files, given, *file);
    return (sc_equal(severity, "error") || sc_equal(severity, sc_severity_name(sc_severity(finding)))) &&
           has_files && has_path(sc_subjects_of(arena, earlier), given, finding->subject) &&
           has_all(arena, earlier, finding, "symbols") &&
           (!gpu || sc_equal(gpu, sc_get_text(earlier, "gpu")) || sc_matches(earlier, "gpus", gpu)) &&
           (!driver || sc_equal(driver, sc_get_text(earlier, "driver")));
}

void sc_baseline_apply(sc_arena *arena, const sc_baseline *baseline, sc_strings given, sc_findings findings)
{
    SC_EACH (at, findings) {
        sc_finding *finding = *at;
        const earlier_findings *known =
            baseline->count && sc_severity(finding) != SYMCHECK_NOTE && !finding->accepted
                ? sc_map_get(baseline, key_of(arena, sc_code_name(finding->cause.code), finding->subject))
                : NULL;
        for (size_t i = 0; known && i < known->count && !finding->accepted; i++)
            if (was_there(arena, known->at[i], given, finding))
                finding->accepted = "the baseline has it too";
    }
}
