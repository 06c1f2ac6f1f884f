#include "report/report.h"

#include "base/file.h"
#include "base/json.h"
#include "base/parallel.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *sc_code_name(sc_code code)
{
#define SC_CODE_NAME(constant, name) name,
    static const char *const names[] = {SC_CODES(SC_CODE_NAME)};
    return names[code];
}

const char *sc_severity_name(symcheck_severity severity)
{
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}

const char *sc_when(bool at_call)
{
    return at_call ? "at first call" : "at load";
}

symcheck_report *sc_report_in(sc_arena *arena)
{
    symcheck_report *report = SC_NEW(arena, symcheck_report);
    report->arena = arena;
    report->sections = sc_value_new(arena, SC_OBJECT);
    return report;
}

typedef struct command {
    symcheck_report *report;
    void (*work)(symcheck_report *, void *);
    void *context;
    symcheck_report *draft;
} command;

static void keep(void *context)
{
    const command *asked = context;
    const symcheck_report *draft = asked->draft;
    symcheck_report *report = asked->report;
    report->strict = draft->strict;
    report->bad_input = draft->bad_input;
    report->describes = draft->describes;
    report->summary = sc_dup(report->arena, draft->summary);
    report->sections = sc_value_copy(report->arena, draft->sections);
    sc_report_adopt_facts(report, draft);
    SC_EACH (finding, draft->findings)
        sc_report_adopt(report, *finding);
}

/* The caller gets a copy, which holds nothing of the target, the files or the caller's own buffers. */
static void draft_answer(sc_arena *scratch, void *context)
{
    command *asked = context;
    asked->draft = sc_report_in(scratch);
    asked->work(asked->draft, asked->context);
    sc_report_sort(asked->draft);
    sc_guard_for(scratch, asked->report->arena, keep, asked);
}

static void answer(void *context)
{
    sc_with_scratch(((command *)context)->report->arena, draft_answer, context);
}

static void give_up(symcheck_report *report, void *reason)
{
    if (reason == sc_file_changed) {
        sc_report_bad_input(report, "the check was given up", reason)->shown.fix =
            "check again once nothing is writing to the files";
        return;
    }
    sc_finding *finding = sc_report_add(report, SC_LIMIT_EXCEEDED, SYMCHECK_ERROR, "symcheck",
                                        "the check was given up: %s", (const char *)reason);
    finding->shown.fix = "see `symcheck explain limit-exceeded` for the limits";
}

static const char *attempt(command asked)
{
    sc_arena_release(&asked.report->own_arena);
    *asked.report = (symcheck_report){.arena = &asked.report->own_arena};
    return sc_guard(asked.report->arena, answer, &asked);
}

symcheck_report *sc_report_run(void (*work)(symcheck_report *, void *), void *context)
{
    symcheck_report *report = calloc(1, sizeof *report);
    if (!report)
        return NULL;
    const char *failure = attempt((command){report, work, context, NULL});
    if (failure && attempt((command){report, give_up, (void *)failure, NULL})) {
        symcheck_report_free(report);
        return NULL;
    }
    return report;
}

sc_finding *sc_report_add(symcheck_report *report, sc_code code, symcheck_severity severity,
                          const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = sc_format_list(report->arena, format, arguments);
    va_end(arguments);
    sc_finding *finding = SC_NEW(report->arena, sc_finding);
    finding->shown = (symcheck_finding){.code = sc_code_name(code),
                                        .severity = severity,
                                        .subject = sc_dup(report->arena, subject),
                                        .message = message};
    SC_PUSH(report->arena, report->findings, finding);
    return finding;
}

sc_finding *sc_report_bad_input(symcheck_report *report, const char *subject, const char *problem)
{
    report->bad_input = true;
    return sc_report_add(report, SC_BAD_INPUT, SYMCHECK_ERROR, subject, "%s: %s", subject, problem);
}

void sc_report_unreadable(symcheck_report *report, const char *path, int error)
{
    sc_finding *finding = sc_report_bad_input(report, path, sc_file_error_text(report->arena, error));
    if (error == EFBIG)
        finding->shown.code = sc_code_name(SC_LIMIT_EXCEEDED);
}

static sc_strings copy_strings(sc_arena *arena, sc_strings strings)
{
    sc_strings copy = {0};
    SC_EACH (text, strings)
        SC_PUSH(arena, copy, sc_dup(arena, *text));
    return copy;
}

sc_finding *sc_report_adopt(symcheck_report *report, const sc_finding *finding)
{
    sc_arena *arena = report->arena;
    sc_finding *copy = SC_NEW(arena, sc_finding);
    const symcheck_finding *shown = &finding->shown;
    *copy = (sc_finding){
        .shown = {shown->code, shown->severity, sc_dup(arena, shown->subject), sc_dup(arena, shown->message),
                  sc_dup(arena, shown->cause), sc_dup(arena, shown->fix), sc_dup(arena, shown->accepted)},
        .symbols = copy_strings(arena, finding->symbols),
        .details = copy_strings(arena, finding->details),
        .machines = copy_strings(arena, finding->machines),
        .checked = sc_dup(arena, finding->checked),
        .fold = sc_dup(arena, finding->fold),
    };
    SC_PUSH(arena, report->findings, copy);
    return copy;
}

void sc_report_adopt_facts(symcheck_report *report, const symcheck_report *other)
{
    sc_arena *arena = report->arena;
    report->searched.count = report->needs.count = report->modules.count = 0;
    SC_EACH (entry, other->searched)
        SC_PUSH(arena, report->searched,
                {sc_dup(arena, entry->path), sc_dup(arena, entry->origin), sc_dup(arena, entry->status)});
    SC_EACH (at, other->modules) {
        const sc_module_report *module = *at;
        sc_module_report copy = {sc_dup(arena, module->path), module->kind,
                                 sc_dup(arena, module->link), report->needs.count,
                                 module->need_count,          sc_value_copy(arena, module->images)};
        SC_PUSH(arena, report->modules, sc_copy(arena, &copy, sizeof copy));
        for (size_t i = 0; i < module->need_count; i++) {
            const sc_need *need = &other->needs.at[module->first_need + i];
            SC_PUSH(arena, report->needs,
                    {{copy.path, sc_dup(arena, need->shown.name), sc_dup(arena, need->shown.version),
                      sc_dup(arena, need->shown.provider)},
                     need->fails});
        }
    }
}

bool sc_finding_is(const sc_finding *finding, sc_code code)
{
    return sc_equal(finding->shown.code, sc_code_name(code));
}

void sc_report_sort(symcheck_report *report)
{
    sc_finding **sorted =
        (sc_finding **)sc_alloc(report->arena, report->findings.capacity, sizeof(sc_finding *));
    size_t count = 0;
    for (unsigned severity = SYMCHECK_ERROR; severity <= SYMCHECK_NOTE; severity++)
        SC_EACH (finding, report->findings)
            if ((*finding)->shown.severity == severity)
                sorted[count++] = *finding;
    report->findings.at = sorted;
}

size_t sc_report_count(const symcheck_report *report, symcheck_severity severity)
{
    size_t count = 0;
    SC_EACH (finding, report->findings)
        count += (*finding)->shown.severity == severity && !(*finding)->shown.accepted;
    return count;
}

symcheck_status symcheck_report_status(const symcheck_report *report)
{
    if (!report || report->bad_input)
        return SYMCHECK_BAD_INPUT;
    bool failed = sc_report_count(report, SYMCHECK_ERROR) ||
                  (report->strict && sc_report_count(report, SYMCHECK_WARNING));
    return failed ? SYMCHECK_FAILED : SYMCHECK_OK;
}

bool symcheck_report_ok(const symcheck_report *report)
{
    return symcheck_report_status(report) == SYMCHECK_OK;
}

const symcheck_finding *symcheck_report_finding(const symcheck_report *report, size_t index)
{
    return report && index < report->findings.count ? &report->findings.at[index]->shown : NULL;
}

const symcheck_need *symcheck_report_need(const symcheck_report *report, size_t index)
{
    return report && index < report->needs.count ? &report->needs.at[index].shown : NULL;
}

const symcheck_searched *symcheck_report_searched(const symcheck_report *report, size_t index)
{
    return report && index < report->searched.count ? &report->searched.at[index] : NULL;
}

typedef struct rendering {
    const symcheck_report *report;
    symcheck_format format;
    sc_buffer out;
} rendering;

static void render(void *context)
{
    rendering *job = context;
    if (job->format == SYMCHECK_JSON)
        sc_put_json(&job->out, sc_report_json(job->out.arena, job->report));
    else if (job->format == SYMCHECK_SARIF)
        sc_put_json(&job->out, sc_report_sarif(job->out.arena, job->report));
    else
        sc_render_text(&job->out, job->report, job->format == SYMCHECK_COLOURED_TEXT);
}

const char *symcheck_report_render(symcheck_report *report, symcheck_format format)
{
    if (report) {
        rendering job = {report, format, {.arena = report->arena}};
        if (!sc_guard(report->arena, render, &job))
            return sc_buffer_text(&job.out);
        report->bad_input = true;
    }
    if (format == SYMCHECK_JSON)
        return "{\"schema\": 1, \"ok\": false, \"searched\": [], \"modules\": [], \"findings\": [{\"code\": "
               "\"limit-exceeded\", \"severity\": \"error\", \"subject\": \"symcheck\", \"message\": \"out "
               "of memory\", \"fix\": \"\"}]}\n";
    if (format == SYMCHECK_SARIF)
        return "{\"version\": \"2.1.0\", \"runs\": [{\"tool\": {\"driver\": {\"name\": \"symcheck\"}}, "
               "\"results\": "
               "[{\"ruleId\": \"limit-exceeded\", \"level\": \"error\", \"message\": {\"text\": \"out of "
               "memory\"}}]}]}\n";
    return "error[limit-exceeded]: out of memory\n";
}

void symcheck_report_free(symcheck_report *report)
{
    if (report)
        sc_arena_release(&report->own_arena);
    free(report);
}
