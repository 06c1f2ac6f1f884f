/* The public functions that read a report. */
#include "core/base/document.h"
#include "core/os/file.h"
#include "core/report/writers.h"

#include <stdlib.h>

symcheck_status symcheck_report_status(const symcheck_report *report)
{
    return sc_report_status(report);
}

bool symcheck_report_ok(const symcheck_report *report)
{
    return sc_report_status(report) == SYMCHECK_OK;
}

const symcheck_finding *symcheck_report_finding(const symcheck_report *report, size_t index)
{
    return report && index < report->findings.count ? &report->findings.at[index]->prose.shown : NULL;
}

const symcheck_need *symcheck_report_need(const symcheck_report *report, size_t index)
{
    return report && index < report->needs.count ? &report->needs.at[index].shown : NULL;
}

const symcheck_searched *symcheck_report_searched(const symcheck_report *report, size_t index)
{
    return report && index < report->searched.count ? &report->searched.at[index].shown : NULL;
}

typedef struct rendering {
    const symcheck_report *report;
    symcheck_format format;
    sc_buffer out;
    const char *text;
} rendering;

static void render(void *context)
{
    rendering *job = context;
    if (job->format == SYMCHECK_JSON)
        sc_put_json(&job->out, sc_report_json(job->out.arena, job->report));
    else if (job->format == SYMCHECK_SARIF)
        sc_put_json(&job->out, sc_report_sarif(job->out.arena, job->report));
    else if (job->format == SYMCHECK_MARKDOWN)
        sc_render_markdown(&job->out, job->report);
    else if (job->format == SYMCHECK_CONSTRAINTS && !job->report->bad_input)
        sc_render_constraints(&job->out, job->report);
    else if (job->format == SYMCHECK_POLICY && job->report->passing_policy && !job->report->bad_input)
        sc_put_json(&job->out, job->report->passing_policy);
    else
        sc_render_text(&job->out, job->report, job->format == SYMCHECK_COLOURED_TEXT);
    job->text = sc_text_for_host(job->out.arena, sc_buffer_text(&job->out));
}

const char *symcheck_report_render(symcheck_report *report, symcheck_format format)
{
    if (report) {
        rendering job = {report, format, {.arena = report->arena}};
        if (!sc_guard(report->arena, render, &job))
            return job.text;
        report->bad_input = true;
    }
    if (format == SYMCHECK_JSON)
        return "{\"schema\": 1, \"ok\": false, \"searched\": [], \"modules\": [], \"findings\": [{\"code\": "
               "\"limit-exceeded\", \"cause_id\": \"given-up\", \"severity\": \"error\", "
               "\"subject\": \"symcheck\", \"message\": \"out of memory\", \"fix\": \"\"}]}\n";
    if (format == SYMCHECK_SARIF)
        return "{\"version\": \"2.1.0\", \"runs\": [{\"tool\": {\"driver\": {\"name\": \"symcheck\"}}, "
               "\"results\": [{\"ruleId\": \"limit-exceeded\", \"level\": \"error\", "
               "\"message\": {\"text\": \"out of memory\"}}]}]}\n";
    return "error[limit-exceeded]: out of memory\n";
}

void symcheck_report_free(symcheck_report *report)
{
    if (report)
        sc_arena_release(&report->own_arena);
    free(report);
}

const char *symcheck_code_page(const char *code, size_t *size)
{
    sc_bytes page = sc_code_page(code);
    if (page.data && size)
        *size = page.size;
    return (const char *)page.data;
}
