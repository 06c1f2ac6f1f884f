#include "core/os/file.h"
#include "core/report/writers.h"

#include <errno.h>

symcheck_report *sc_report_in(sc_arena *arena)
{
    return SC_CLONE(arena, symcheck_report, arena, .sections = sc_value_new(arena, SC_OBJECT),
                    .packages = sc_value_new(arena, SC_OBJECT));
}

symcheck_report *sc_report_like(sc_arena *arena, const symcheck_report *whole)
{
    symcheck_report *report = sc_report_in(arena);
    report->policy = whole->policy;
    report->baseline = whole->baseline;
    report->given = whole->given;
    report->strict = whole->strict;
    report->fail_on = whole->fail_on;
    return report;
}

sc_finding *sc_report_add(symcheck_report *report, const sc_cause *cause, sc_effect effect,
                          const char *subject, const sc_fact *facts)
{
    sc_finding *finding =
        SC_CLONE(report->arena, sc_finding, report->arena, *cause, effect, subject, .reach = SC_BY_ROOT);
    sc_add_facts(finding, facts);
    SC_PUSH(report->arena, report->findings, finding);
    return finding;
}

sc_finding *sc_report_bad_input(symcheck_report *report, const char *subject, const char *problem)
{
    report->bad_input = true;
    return sc_report_add(report, &sc_cause_unreadable_input_named, SC_FAILS, subject,
                         SC_FACTS({"problem", problem}));
}

void sc_report_too_large(symcheck_report *report, const char *subject, const char *problem)
{
    sc_report_bad_input(report, subject, problem)->cause = sc_cause_input_too_large_named;
}

void sc_report_unreadable(symcheck_report *report, const char *path, int error)
{
    if (error == EFBIG)
        sc_report_too_large(report, path, "it is larger than 256 MiB");
    else
        sc_report_bad_input(report, path, sc_file_error_text(report->arena, error));
}

void sc_report_package(symcheck_report *report, const char *name, const char *version)
{
    name = sc_dup(report->arena, name);
    if (name && sc_map_add(report->arena, &report->package_names, name, name))
        sc_set_text(report->packages, name, version);
}

void sc_report_adopt_findings(symcheck_report *report, const symcheck_report *other)
{
    report->bad_input |= other->bad_input;
    SC_EACH (finding, other->findings)
        SC_PUSH(report->arena, report->findings, sc_finding_copy(report->arena, *finding));
}

void sc_report_adopt_modules(symcheck_report *report, const symcheck_report *other)
{
    sc_arena *arena = report->arena;
    report->packages = sc_value_copy(arena, other->packages);
    SC_EACH (at, other->modules) {
        const sc_module_report *module = *at;
        sc_module_report copy = {sc_dup(arena, module->path), module->kind,
                                 sc_dup(arena, module->link), report->needs.count,
                                 module->need_count,          sc_value_copy(arena, module->images)};
        SC_PUSH(arena, report->modules, SC_COPY(arena, copy));
        for (size_t i = 0; i < module->need_count; i++) {
            const sc_need *need = &other->needs.at[module->first_need + i];
            SC_PUSH(arena, report->needs,
                    {{copy.path, sc_dup(arena, need->shown.name), sc_dup(arena, need->shown.version),
                      sc_dup(arena, need->shown.provider)},
                     need->at_call});
        }
    }
}

void sc_report_take(symcheck_report *report, const symcheck_report *part)
{
    SC_APPEND(report->arena, report->findings, part->findings);
    SC_EACH (module, part->modules) {
        (*module)->first_need += report->needs.count;
        SC_PUSH(report->arena, report->modules, *module);
    }
    SC_APPEND(report->arena, report->needs, part->needs);
}

void sc_report_accept(const symcheck_report *report)
{
    SC_EACH (finding, report->findings) {
        if (report->driver_version && sc_fact_of(*finding, "driver").text &&
            !sc_fact_of(*finding, "driver_version").text)
            sc_add_facts(*finding, SC_FACTS({"driver_version", report->driver_version}));
        /* They stay with a finding that goes into a fleet's report. */
        if (report->policy.count)
            sc_add_facts(*finding, SC_FACTS({"_seen_on_driver", report->driver_version},
                                            {"_seen_on_gpus", .list = report->gpus}));
    }
    sc_policy_apply(report->arena, report->policy, report->given, report->findings);
    sc_baseline_apply(report);
}

/* A machine whose errors are accepted passes the gate, and still cannot run the build. */
static void mark_accepted_machines(symcheck_report *report)
{
    sc_arena *arena = report->arena;
    SC_EACH (kind, sc_get_members(report->sections, "machines")) {
        sc_strings names = sc_get_strings(arena, kind->value, "names"), codes = {0};
        SC_EACH (finding, report->findings)
            if ((*finding)->accepted && sc_severity(*finding) == SYMCHECK_ERROR && names.count &&
                sc_contains(sc_fact_of(*finding, "machines").list, names.at[0]))
                sc_add_once(arena, &codes, sc_code_name((*finding)->cause.code));
        if (codes.count)
            sc_set_strings(kind->value, "accepted", codes);
    }
    size_t count = sc_machines_in(arena, sc_get(report->sections, "machines"), SC_MACHINE_ACCEPTED).count;
    if (count && report->summary)
        report->summary = sc_format(arena, "%s; %zu %s only because %s errors are accepted", report->summary,
                                    count, count == 1 ? "passes" : "pass", count == 1 ? "its" : "their");
}

/* The result is a copy, which holds nothing of the target, the files or the caller's buffers. */
void sc_report_finish(symcheck_report *report, symcheck_report *draft)
{
    sc_report_accept(draft);
    /* A program's one policy serves many checks, and each of those needs only some of it. */
    if (draft->audience == SC_COMMAND_USER && !draft->bad_input && !draft->is_of_job)
        sc_report_unused_rules(draft);
    if (draft->given.count && !draft->bad_input)
        sc_report_unchecked_machines(draft, draft->baseline.report, sc_get(draft->sections, "machines"));
    /* Before grouping, which keeps the subject of only one finding of each group. */
    mark_accepted_machines(draft);
    report->faults =
        sc_value_copy(report->arena, sc_list_faults(draft->arena, draft->given, draft->findings));
    report->passing_policy = sc_policy_extended(report->arena, draft);
    SC_EACH (finding, draft->findings)
        (*finding)->arena = report->arena;
    draft->findings = sc_group_findings(report->arena, draft->findings);
    sc_report_adopt_findings(report, draft);
    SC_EACH (finding, report->findings) {
        sc_sort(sc_fact_of(*finding, "machines").list);
        sc_write_prose(*finding, draft->audience);
    }

    sc_report_adopt_modules(report, draft);
    report->searched = sc_searched_copy(report->arena, draft->searched);
    report->sections = sc_value_copy(report->arena, draft->sections);
    report->summary = sc_dup(report->arena, draft->summary);
    report->given = sc_dup_all(report->arena, draft->given);
    report->site = sc_dup(report->arena, draft->site);
    report->real_site = sc_dup(report->arena, draft->real_site);
    report->strict = draft->strict;
    report->fail_on = sc_dup_all(report->arena, draft->fail_on);
    report->verbose = draft->verbose;
    report->audience = draft->audience;
    report->alerts_only = draft->alerts_only;
    if (draft->baseline.report && !draft->bad_input)
        draft->change = sc_change_between(draft->arena, draft->baseline.report,
                                          sc_report_json(draft->arena, report), report);
    report->change = sc_value_copy(report->arena, draft->change);
}

bool sc_fails(const symcheck_report *report, const sc_finding *finding)
{
    if (finding->accepted || sc_severity(finding) == SYMCHECK_NOTE)
        return false;
    return sc_severity(finding) == SYMCHECK_ERROR || report->strict ||
           sc_contains(report->fail_on, sc_code_name(finding->cause.code)) ||
           sc_contains(report->fail_on, finding->cause.id);
}

sc_findings sc_failures(sc_arena *arena, const symcheck_report *report)
{
    sc_findings failures = {0};
    sc_report_accept(report);
    SC_EACH (finding, report->findings)
        if (sc_fails(report, *finding))
            SC_PUSH(arena, failures, *finding);
    return failures;
}

size_t sc_report_count(const symcheck_report *report, symcheck_severity severity)
{
    sc_report_accept(report);
    size_t count = 0;
    SC_EACH (finding, report->findings)
        count += sc_severity(*finding) == severity && !(*finding)->accepted;
    return count;
}

symcheck_status sc_report_status(const symcheck_report *report)
{
    if (!report || report->bad_input)
        return SYMCHECK_BAD_INPUT;
    sc_report_accept(report);
    SC_EACH (finding, report->findings)
        if (sc_fails(report, *finding))
            return SYMCHECK_FAILED;
    return SYMCHECK_OK;
}
