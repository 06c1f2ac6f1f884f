#include "check/command.h"

#include <stdlib.h>

typedef struct attempt {
    const sc_question *question;
    const char *failure; /* of the first attempt */
    symcheck_report *report;
} attempt;

static void dispatch(symcheck_report *report, const sc_question *question)
{
    report->arena->interrupt = question->settings ? &question->settings->interrupted : NULL;
    sc_command *command = question->has_no_target
                              ? &(sc_command){report, report->arena, question->settings}
                              : sc_command_begin(report, question->settings, question->has_own_files);
    sc_fail_if_interrupted(report->arena);
    if (!report->bad_input)
        question->answer(command, question->request);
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

/* All that the command allocates and maps goes away with the scratch arena. */
static void answer(void *context)
{
    const attempt *job = context;
    sc_arena *scratch = sc_scratch(job->report->arena);
    symcheck_report *draft = sc_report_in(scratch);
    if (job->failure)
        give_up(draft, job->failure);
    else
        dispatch(draft, job->question);
    scratch->interrupt = NULL;
    sc_report_finish(job->report, draft);
    sc_arena_release(scratch);
}

symcheck_report *sc_ask(sc_question question)
{
    attempt job = {&question, .report = calloc(1, sizeof *job.report)};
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
