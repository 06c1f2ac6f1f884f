/* The output formats of a report, and the parts that they share. */
#pragma once

#include "core/base/text.h"
#include "core/base/value.h"
#include "core/report/report.h"

/* as_json.c: The report for a script; docs/schemas/report.schema.json describes it. */
sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report);

/* as_markdown.c: The report as Markdown, to paste into a bug report. */
void sc_render_markdown(sc_buffer *out, const symcheck_report *report);

/* as_sarif.c: The report as SARIF 2.1.0, for code-scanning pipelines. */
sc_value *sc_report_sarif(sc_arena *arena, const symcheck_report *report);

/* as_text.c: The report for a person. */
void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour);
/* "yes", "12", "none" */
const char *sc_scalar_text(sc_arena *arena, const sc_value *value);
/* One finding, as the text report has it. */
void sc_render_finding(sc_buffer *out, const sc_finding *finding, bool colour);
/* What follows a finding's first line: its symbols, details, cause and fix. */
void sc_render_finding_body(sc_buffer *out, const sc_finding *finding, bool colour);

/* support_table.c: The rows of `supports`, for people. */
void sc_put_support_text(sc_buffer *out, const sc_value *sections);
void sc_put_support_markdown(sc_buffer *out, const sc_value *sections);

/* stack.c: The doctor's stack, and paths, as people are shown them. */
/* With each path below the report's site made relative to it. NULL stays NULL. */
const char *sc_relative_text(sc_arena *arena, const symcheck_report *report, const char *text);
/* The same for the stack among its sections. */
sc_value *sc_relative_sections(sc_arena *arena, const symcheck_report *report);
/* In 25 lines at most. */
void sc_put_short_stack(sc_buffer *out, const sc_value *stack);

/* hostlist.c: Names of machines as ranges, in the notation of Slurm and pdsh. */
/* gpu01, gpu02, gpu03, gpu07 and login become gpu[01-03,07] and login. */
sc_strings sc_hostlist(sc_arena *arena, sc_strings names);
