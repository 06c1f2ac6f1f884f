#include "commands/run.h"

#include "commands/check.h"
#include "commands/doctor.h"
#include "commands/explain.h"
#include "commands/fix/fix.h"
#include "commands/job.h"
#include "commands/scan.h"
#include "commands/snapshot.h"
#include "commands/supports.h"
#include "core/os/parallel.h"
#include "core/report/compare.h"
#include "sources/snapshot/snapshot.h"

#include <stdlib.h>

typedef struct attempt {
    const sc_request *request;
    const char *failure; /* of the first attempt */
    symcheck_report *report, *draft;
} attempt;

static void diff(symcheck_report *report, const char *const paths[2])
{
    sc_strings given = {0};
    for (size_t i = 0; i < 2; i++)
        if (paths[i])
            SC_PUSH(report->arena, given, sc_dup(report->arena, sc_path_from_host(report->arena, paths[i])));
    if (given.count != 2 || !sc_compare_reports(report, given.at[0], given.at[1]))
        sc_snapshot_diff(report, given);
}

static void dispatch(symcheck_report *report, const sc_request *request)
{
    /* An environment that the doctor is given is checked on each node, and not looked for there. */
    bool has_own_files = request->command == SC_FIX || (request->command == SC_DOCTOR && request->settings &&
                                                        request->settings->target.prefixes.count);
    sc_command *command =
        request->command < SC_DIFF ? sc_command_begin(report, request->settings, has_own_files) : NULL;
    sc_fail_if_interrupted(report->arena);
    if (SC_NATIVE_MACHINE & SC_WINDOWS &&
        (request->command == SC_FIX || (request->command == SC_DOCTOR && request->pid)))
        sc_report_bad_input(report, request->command == SC_FIX ? "fix" : "--pid",
                            "it needs Linux, which can check a Windows environment too");
    if (report->bad_input)
        return;
    switch (request->command) {
    case SC_CHECK:
        sc_check_command(command, &request->check);
        break;
    case SC_SCAN:
        sc_scan_command(command, &request->scan);
        break;
    case SC_SUPPORTS:
        sc_supports_command(command, &request->scan);
        break;
    case SC_FIX:
        sc_fix_command(command, request->listener);
        break;
    case SC_DOCTOR:
        sc_doctor_command(command, request->pid);
        break;
    case SC_SNAPSHOT:
        sc_snapshot_command(command, &request->snapshot);
        break;
    case SC_DIFF:
        report->strict = request->settings && request->settings->flags & SYMCHECK_STRICT;
        report->fail_on = request->settings ? request->settings->fail_on : (sc_strings){0};
        diff(report, request->snapshots);
        break;
    case SC_JOB:
        sc_job_command(command, &request->job);
        break;
    case SC_EXPLAIN:
        sc_explain_command(command, &request->explain);
        break;
    }
}

static void give_up(symcheck_report *report, const char *reason)
{
    if (reason == sc_file_changed)
        sc_add_facts(sc_report_bad_input(report, "the check was given up", reason),
                     SC_FACTS({"remedy", "check again once nothing is writing to the files"}));
    else if (reason == sc_interrupted)
        sc_report_add(report, &sc_cause_interrupted, SC_FAILS, "symcheck", NULL);
    else
        sc_report_add(report, &sc_cause_given_up, SC_FAILS, "symcheck", SC_FACTS({"problem", reason}));
}

static void finish(void *context)
{
    const attempt *job = context;
    sc_report_finish(job->report, job->draft);
}

/* All that the command allocates and maps goes away with the scratch arena. */
static void write_draft(sc_arena *scratch, void *context)
{
    attempt *job = context;
    job->draft = sc_report_in(scratch);
    if (job->request->settings && !job->failure)
        scratch->interrupt = &job->request->settings->interrupted;
    if (job->failure)
        give_up(job->draft, job->failure);
    else
        dispatch(job->draft, job->request);
    scratch->interrupt = NULL;
    sc_guard_for(scratch, job->report->arena, finish, job);
}

static void answer(void *context)
{
    sc_with_scratch(((attempt *)context)->report->arena, write_draft, context);
}

symcheck_report *sc_run(const sc_request *request)
{
    attempt job = {request, .report = calloc(1, sizeof *job.report)};
    for (int tries = 0; job.report && tries < 2; tries++) {
        *job.report = (symcheck_report){.arena = &job.report->own_arena};
        job.failure = sc_guard(job.report->arena, answer, &job);
        if (!job.failure)
            return job.report;
        sc_arena_release(job.report->arena);
    }
    free(job.report);
    return NULL;
}
