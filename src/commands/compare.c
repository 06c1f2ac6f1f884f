#include "commands/commands.h"

#include "core/knowledge/tables.h"
#include "core/report/writers.h"

enum { MOST_FILES = 4 };

/* NULL if it is no report. */
static const sc_value *read_report(sc_arena *arena, const char *path)
{
    sc_bytes text;
    const char *problem;
    /* A report lists its search path and a snapshot does not, so no snapshot is parsed twice. */
    if (sc_settings_read(arena, path, &text) != 0 ||
        !(sc_has_utf16_mark(text) || sc_holds(text, "\"searched\"")))
        return NULL;
    const sc_value *root = sc_json_parse(arena, text, &problem);
    return sc_get_number(root, "schema") == 1 && sc_get(root, "findings") && sc_get(root, "ok") ? root : NULL;
}

/* What is worse in `after` becomes a finding of the report. */
typedef struct comparison {
    symcheck_report *report;
    const sc_value *before, *after;
    const char *path;
} comparison;

static sc_finding *add_loss(const comparison *job, bool fails, const char *problem)
{
    return sc_report_add(job->report, &sc_cause_lost_since_report, fails ? SC_FAILS : SC_MAY_FAIL, job->path,
                         SC_FACTS({"problem", problem}));
}

static const char *key_of(sc_arena *arena, const sc_value *fault, const char *path)
{
    const char *cause = sc_get_text(fault, "cause_id"), *severity = sc_get_text(fault, "severity");
    return sc_format(arena, "%s %s\n%s", cause ? cause : "", severity ? severity : "", path);
}

typedef SC_VEC(const sc_value *) fault_rows;

/* An empty list stands for all. */
static bool overlap(sc_arena *arena, const sc_value *a, const sc_value *b, const char *list)
{
    sc_strings first = sc_get_strings(arena, a, list), second = sc_get_strings(arena, b, list);
    SC_EACH (item, first)
        if (sc_contains(second, *item))
            return true;
    return !first.count || !second.count;
}

/* A finding may stand for many files, GPUs and machines, of which only some are new. */
static void add_new_part(const comparison *job, const sc_value *finding, const sc_map *new)
{
    sc_arena *arena = job->report->arena;
    const sc_value *whole = sc_fault_of_stored(arena, sc_get_strings(arena, job->after, "scanned"), finding);
    sc_strings paths = sc_get_strings(arena, whole, "paths"), fresh = {0}, gpus = {0}, parts = {0};
    sc_map machines = {0};
    SC_EACH (path, paths)
        SC_EACH (row, SC_MAP_LIST(new, key_of(arena, whole, *path), fault_rows)) {
            if (!overlap(arena, *row, whole, "gpus") || !overlap(arena, *row, whole, "machines"))
                continue;
            if (!fresh.count || SC_LAST(fresh) != *path)
                SC_PUSH(arena, fresh, *path);
            sc_add_all_once(arena, &gpus, sc_get_strings(arena, *row, "gpus"));
            SC_EACH (name, sc_get_strings(arena, *row, "machines"))
                sc_map_add(arena, &machines, *name, *name);
        }
    const char *message =
        sc_short_message(arena, sc_get_text(finding, "message"), sc_get_text(finding, "subject"));
    if (!fresh.count || !message)
        return;
    if (gpus.count && gpus.count < sc_get_members(whole, "gpus").count)
        SC_PUSH(arena, parts, sc_format(arena, "for %s", sc_join(arena, gpus, ", ")));
    if (fresh.count < paths.count)
        SC_PUSH(arena, parts, sc_format(arena, "in %s", sc_join_some(arena, fresh, MOST_FILES)));
    if (parts.count)
        message = sc_format(arena, "%s (the reports differ only %s)", message, sc_join(arena, parts, " "));
    bool fails = sc_equal(sc_get_text(finding, "severity"), "error") ||
                 sc_contains(job->report->fail_on, sc_get_text(finding, "code")) ||
                 sc_contains(job->report->fail_on, sc_get_text(finding, "cause_id"));
    sc_add_facts(add_loss(job, fails, message),
                 SC_FACTS({"reason", sc_get_text(finding, "cause")}, {"remedy", sc_get_text(finding, "fix")},
                          {"package", sc_get_text(finding, "package")},
                          {"root", sc_get_text(finding, "root")},
                          {"driver_needed", sc_get_text(finding, "driver_needed")},
                          {"machines", .list = sc_map_keys(arena, &machines)}));
}

static void add_new_findings(const comparison *job)
{
    sc_arena *arena = job->report->arena;
    sc_baseline known = {0};
    sc_baseline_index(arena, &known, job->before);
    sc_map new = {0};
    SC_EACH (fault, sc_faults_of(arena, job->after))
        SC_EACH (path, sc_new_paths(arena, &known, fault->value)) {
            fault_rows *rows = SC_MAP_ENTRY(arena, &new, key_of(arena, fault->value, *path), fault_rows);
            SC_PUSH(arena, *rows, fault->value);
        }
    SC_EACH (finding, sc_get_members(job->after, "findings"))
        if (!sc_get(finding->value, "accepted"))
            add_new_part(job, finding->value, &new);
}

static void add_lost_support(const comparison *job)
{
    sc_arena *arena = job->report->arena;
    SC_EACH (old, sc_get_members(job->before, "support"))
        SC_EACH (row, sc_get_members(job->after, "support")) {
            const char *arch = sc_get_text(row->value, "arch"),
                       *was = sc_get_text(old->value, "oldest_driver"),
                       *is = sc_get_text(row->value, "oldest_driver");
            if (!arch || !was || !sc_equal(arch, sc_get_text(old->value, "arch")))
                continue;
            if (!is)
                add_loss(job, true, sc_format(arena, "%s is not supported, on any driver", arch));
            else if (sc_version_compare(is, was) > 0)
                add_loss(job, true, sc_format(arena, "%s needs driver %s, and not %s", arch, is, was));
        }
}

static bool runs_on(sc_strings targets, unsigned gpu)
{
    SC_EACH (target, targets) {
        sc_image image = {sc_starts(*target, "sm_") ? SC_IMAGE_CUBIN : SC_IMAGE_PTX, sc_arch_parse(*target)};
        if (sc_image_runs_on(&image, gpu))
            return true;
    }
    return false;
}

/* Returns the modules that the later report does not have at all. */
static sc_strings add_lost_code(const comparison *job)
{
    sc_arena *arena = job->report->arena;
    sc_map later = {0}, paths_by_gpus = {0};
    sc_strings gone = {0};
    SC_EACH (module, sc_device_code_of(arena, job->after)->members)
        sc_map_add(arena, &later, module->key ? module->key : "", module->value->text);
    SC_EACH (module, sc_device_code_of(arena, job->before)->members) {
        const char *path = module->key ? module->key : "", *now = sc_map_get(&later, path);
        sc_strings had = sc_words(arena, module->value->text, " "), has = sc_words(arena, now, " "),
                   lost = {0};
        if (!now)
            SC_PUSH(arena, gone, path);
        SC_EACH (row, sc_known_gpus.members) {
            const char *arch = sc_get_text(row->value, "arch");
            if (has.count && runs_on(had, sc_arch_parse(arch).number) &&
                !runs_on(has, sc_arch_parse(arch).number))
                SC_PUSH(arena, lost, arch);
        }
        sc_strings *paths = SC_MAP_ENTRY(arena, &paths_by_gpus, sc_join(arena, lost, ", "), sc_strings);
        SC_PUSH(arena, *paths, path);
    }
    SC_EACH (gpus, sc_map_keys(arena, &paths_by_gpus)) {
        const char *paths = sc_join_some(arena, SC_MAP_LIST(&paths_by_gpus, *gpus, sc_strings), MOST_FILES);
        if (**gpus)
            add_loss(job, false, sc_format(arena, "there is no code for %s any more in %s", *gpus, paths));
    }
    return gone;
}

static void add_losses(const comparison *job)
{
    sc_arena *arena = job->report->arena;
    add_new_findings(job);
    add_lost_support(job);
    /* A node may have changed into one for which the error was known. */
    sc_strings machines = sc_lost_machines(arena, job->before, job->after);
    if (machines.count && !sc_report_count(job->report, SYMCHECK_ERROR))
        add_loss(job, true, sc_format(arena, "it fails on %s", sc_join(arena, machines, ", ")));
}

static void refuse_unless_usable(symcheck_report *report, const sc_value *read, const char *path)
{
    if (!read)
        sc_report_bad_input(report, path,
                            "it is not a report that was written with --format json, and the other file is");
    else if (!sc_get_text(read, "summary") && !sc_get_number(read, "ok"))
        sc_report_bad_input(report, path, "it is the report of a command that could not check its input");
}

bool sc_compare_reports(symcheck_report *report, const char *before, const char *after)
{
    sc_arena *arena = report->arena;
    const sc_value *earlier = read_report(arena, before), *later = read_report(arena, after);
    if (!earlier && !later)
        return false;
    refuse_unless_usable(report, earlier, before);
    refuse_unless_usable(report, later, after);
    if (!report->bad_input && !sc_get(earlier, "support") != !sc_get(later, "support"))
        sc_report_bad_input(report, after, "only one of the two reports is from `symcheck supports`");
    if (report->bad_input)
        return true;
    comparison forward = {report, earlier, later, after},
               back = {sc_report_in(arena), later, earlier, before};
    add_losses(&forward);
    add_losses(&back);
    sc_strings vanished = add_lost_code(&forward);
    report->change = sc_change_between(arena, earlier, later, report);
    report->summary = sc_format(arena, "%zu new, and %zu gone, from %s to %s", report->findings.count,
                                back.report->findings.count, before, after);
    sc_value *gone = back.report->findings.count ? sc_set_new(report->sections, "gone", SC_ARRAY) : NULL;
    SC_EACH (finding, back.report->findings)
        sc_set_text(gone, NULL, sc_fact_of(*finding, "problem").text);
    sc_report_unchecked_machines(report, earlier, sc_get(later, "machines"));
    if (vanished.count)
        sc_report_add(report, &sc_cause_files_no_longer_checked, SC_MAY_FAIL, before,
                      SC_FACTS({"unchecked", .list = vanished}));
    return true;
}
