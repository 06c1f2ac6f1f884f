
#include "core/base/document.h"
#include "core/report/writers.h"

typedef struct earlier_fault {
    const sc_value *row;
    sc_map names;
} earlier_fault;
typedef SC_VEC(const earlier_fault *) earlier_faults;

/* What a fault lacks, or comes from. One that gains a name is a new fault. */
static const char *const name_lists[] = {"symbols", "missing_libraries", "subjects"};

sc_value *sc_fault_of_stored(sc_arena *arena, sc_strings given, const sc_value *finding)
{
    static const char *const copied[] = {"code", "cause_id", "severity"};
    sc_value *row = sc_value_new(arena, SC_OBJECT);
    SC_EACH (key, SC_ALL(copied))
        sc_set_text(row, *key, sc_get_text(finding, *key));
    sc_set_text(row, "driver_branch", sc_branch_in(arena, sc_get_text(finding, "driver")));
    sc_strings gpus = sc_get_strings(arena, finding, "gpus"), files = sc_get_strings(arena, finding, "files");
    if (sc_get_text(finding, "gpu"))
        sc_add_once(arena, &gpus, sc_get_text(finding, "gpu"));
    sc_set_strings(row, "gpus", gpus);

    const char *subject = sc_get_text(finding, "subject");
    sc_value *names = sc_set_new(row, "names", SC_ARRAY);
    if (subject && files.count && !sc_contains(files, subject))
        sc_set_text(names, NULL, sc_path_inside(arena, given, subject));
    SC_EACH (list, SC_ALL(name_lists))
        SC_EACH (name, sc_get_strings(arena, finding, *list))
            sc_set_text(names, NULL, sc_path_inside(arena, given, *name));
    if (subject && !files.count) {
        files = sc_get_strings(arena, finding, "subjects");
        sc_add_once(arena, &files, subject);
    }
    SC_EACH (file, files)
        *file = sc_path_inside(arena, given, *file);
    sc_set_strings(row, "paths", files);
    sc_set_strings(row, "machines", sc_get_strings(arena, finding, "machines"));
    return row;
}

static sc_value *fault_of(sc_arena *arena, sc_strings given, const sc_finding *finding)
{
    return sc_fault_of_stored(arena, given, sc_finding_data(arena, finding));
}

sc_value *sc_list_faults(sc_arena *arena, sc_strings given, sc_findings findings)
{
    sc_value *rows = sc_value_new(arena, SC_ARRAY);
    sc_map by_kind = {0}, by_pool = {0};
    SC_EACH (finding, findings) {
        if (sc_severity(*finding) == SYMCHECK_NOTE)
            continue;
        sc_value *row = fault_of(arena, given, *finding);
        /* Rows that differ only in their last two lists are one. */
        static const char *const pooled[] = {"paths", "machines"};
        sc_value rest = *row;
        rest.members.count -= SC_COUNT(pooled);
        const char *kind = sc_flat_text(arena, &rest);
        bool is_first = sc_map_add(arena, &by_kind, kind, row);
        if (is_first)
            sc_set(rows, NULL, row);
        SC_EACH (key, SC_ALL(pooled)) {
            sc_value *pool = sc_get(sc_map_get(&by_kind, kind), *key);
            sc_map *listed = SC_MAP_ENTRY(arena, &by_pool, sc_address_key(arena, pool), sc_map);
            SC_EACH (item, sc_get_members(row, *key))
                if (sc_map_add(arena, listed, item->value->text, row) && !is_first)
                    sc_set(pool, NULL, item->value);
        }
    }
    return rows;
}

sc_members sc_faults_of(sc_arena *arena, const sc_value *report)
{
    sc_members rows = sc_get_members(report, "faults");
    sc_strings given = sc_get_strings(arena, report, "scanned");
    /* Before 0.3 a report had only its findings. */
    SC_EACH (finding, sc_get_members(report, "findings"))
        if (!sc_get(report, "faults") && !sc_equal(sc_get_text(finding->value, "severity"), "note"))
            SC_PUSH(arena, rows, {NULL, sc_fault_of_stored(arena, given, finding->value)});
    return rows;
}

static const char *key_of(sc_arena *arena, const sc_value *fault, const char *path)
{
    const char *code = sc_get_text(fault, "code");
    return sc_format(arena, "%s\n%s", code ? code : "", path);
}

void sc_baseline_index(sc_arena *arena, sc_baseline *baseline, const sc_value *report)
{
    baseline->report = report;
    SC_EACH (row, sc_faults_of(arena, report)) {
        earlier_fault *fault = SC_CLONE(arena, earlier_fault, row->value);
        SC_EACH (name, sc_get_strings(arena, row->value, "names"))
            sc_map_add(arena, &fault->names, *name, *name);
        SC_EACH (path, sc_get_strings(arena, row->value, "paths")) {
            earlier_faults *known =
                SC_MAP_ENTRY(arena, &baseline->faults, key_of(arena, row->value, *path), earlier_faults);
            SC_PUSH(arena, *known, fault);
        }
    }
}

const char *sc_baseline_add(sc_arena *arena, sc_baseline *baseline, sc_bytes text)
{
    const char *problem;
    const sc_value *root = sc_json_parse(arena, text, &problem), *findings = sc_get(root, "findings");
    if (!root)
        return sc_format(arena, "%s; a baseline is a report that was written with --format json", problem);
    if (!findings || findings->type != SC_ARRAY || sc_get_number(root, "schema") != 1)
        return "it is not a report that was written with --format json";
    SC_EACH (finding, findings->members)
        if (!sc_get_text(finding->value, "code") || !sc_get_text(finding->value, "severity"))
            return "one of its findings has no code or no severity";
    sc_baseline_index(arena, baseline, root);
    return NULL;
}

/* `gpu` is NULL for a fault that depends on none. An error that has become a warning is not new. */
static bool covers(sc_arena *arena, const earlier_fault *earlier, const sc_value *fault, const char *gpu)
{
    const char *cause = sc_get_text(earlier->row, "cause_id"), *branch = sc_get_text(fault, "driver_branch");
    if ((cause && !sc_equal(cause, sc_get_text(fault, "cause_id"))) ||
        (branch && !sc_equal(branch, sc_get_text(earlier->row, "driver_branch"))) ||
        (gpu && !sc_matches(earlier->row, "gpus", gpu)))
        return false;
    SC_EACH (name, sc_get_strings(arena, fault, "names"))
        if (!sc_map_get(&earlier->names, *name))
            return false;
    return sc_equal(sc_get_text(earlier->row, "severity"), "error") ||
           !sc_equal(sc_get_text(fault, "severity"), "error");
}

sc_strings sc_new_paths(sc_arena *arena, const sc_baseline *baseline, const sc_value *fault)
{
    sc_strings gpus = sc_get_strings(arena, fault, "gpus"), new = {0};
    SC_EACH (path, sc_get_strings(arena, fault, "paths")) {
        bool is_known = true;
        SC_EACH (gpu, gpus.count ? gpus : sc_list_of(arena, NULL)) {
            bool is_covered = false;
            SC_EACH (earlier, SC_MAP_LIST(&baseline->faults, key_of(arena, fault, *path), earlier_faults))
                is_covered = is_covered || covers(arena, *earlier, fault, *gpu);
            is_known &= is_covered;
        }
        if (!is_known)
            SC_PUSH(arena, new, *path);
    }
    return new;
}

void sc_baseline_apply(const symcheck_report *report)
{
    /* A report that does not say what was scanned has its paths whole. */
    sc_strings given = sc_get(report->baseline.report, "scanned") ? report->given : (sc_strings){0};
    SC_EACH (finding, report->findings)
        if (report->baseline.report && !(*finding)->accepted && sc_severity(*finding) != SYMCHECK_NOTE &&
            !sc_new_paths(report->arena, &report->baseline, fault_of(report->arena, given, *finding)).count)
            (*finding)->accepted = "the baseline has it too";
}
