#include "api/job.h"

#include <stdio.h>

static void record(sc_command *command, const void *request)
{
    sc_record_command(command, request);
}

bool sc_record_job(symcheck_target *target, const sc_job_request *request)
{
    symcheck_report *report = sc_ask((sc_question){target, record, request});
    bool is_written = report && !report->findings.count;
    symcheck_report_free(report);
    return is_written;
}

static void job(sc_command *command, const void *request)
{
    sc_job_command(command, request);
}

char *sc_explain_job(symcheck_target *target, const sc_job_request *request)
{
    symcheck_report *report = sc_ask((sc_question){target, job, request});
    if (!report)
        return NULL;
    const char *by_guard = sc_get_text(report->sections, "to_tell");
    const sc_finding *first = report->findings.count ? report->findings.at[0] : NULL;
    /* That the explanation itself has failed is nothing to add to a job's output. */
    bool is_explained = first && sc_severity(first) != SYMCHECK_NOTE && !first->accepted &&
                        first->cause.code != SC_BAD_INPUT && first->cause.code != SC_LIMIT_EXCEEDED;
    char *text = by_guard ? strdup(by_guard) : NULL;
    if (!by_guard && is_explained &&
        asprintf(&text, "\nsymcheck: %s", symcheck_report_render(report, SYMCHECK_TEXT)) < 0)
        text = NULL;
    symcheck_report_free(report);
    return text;
}
