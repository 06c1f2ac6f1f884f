/* The output formats of a report, and the parts that they share. */
#pragma once

#include "core/report/report.h"

/* as_constraints.c: The change that `fix` found, as lines for a constraints file. */
void sc_render_constraints(sc_buffer *out, const symcheck_report *report);

/* as_json.c: The report for a script; docs/schemas/report.schema.json describes it. */
sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report);
/* A finding's first members: its code, cause id, severity, subject, message and facts. */
sc_value *sc_finding_data(sc_arena *arena, const sc_finding *finding);
/* Each module's path inside what was scanned, to what it has code for: "sm_80 sm_90a compute_90", or "". */
sc_value *sc_device_code_of(sc_arena *arena, const sc_value *report);

/* as_markdown.c: The report for a pull request or a bug report. */
void sc_render_markdown(sc_buffer *out, const symcheck_report *report);
/* The cells end with NULL. */
void sc_put_markdown_row(sc_buffer *out, const char *const *cells);

/* as_sarif.c: The report as SARIF 2.1.0, for code-scanning pipelines. */
sc_value *sc_report_sarif(sc_arena *arena, const symcheck_report *report);

/* as_text.c: The report for a person. */
void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour);
/* "failed", and "failed, 2 errors: 487 modules checked" */
const char *sc_verdict_word(const symcheck_report *report, bool colour);
const char *sc_verdict_text(sc_arena *arena, const symcheck_report *report, bool colour);
void sc_put_findings(sc_buffer *out, const symcheck_report *report, bool colour);
void sc_put_sections(sc_buffer *out, const symcheck_report *report, bool whole_stack);
/* All the scalars in it, on one line. */
const char *sc_flat_text(sc_arena *arena, const sc_value *value);
/* One finding, as the text report has it. */
const char *sc_finding_text(sc_arena *arena, const sc_finding *finding);
/* The text is escaped, and the label is not. A text that is NULL gives no line. */
void sc_put_line(sc_buffer *out, const char *label, const char *text);

typedef struct sc_fleet_row {
    const char *result; /* "ok", "accepted", or the code and the cause that fails them */
    sc_strings machines;
} sc_fleet_row;
typedef SC_VEC(sc_fleet_row) sc_fleet_rows;
/* None unless the report is of a fleet. */
sc_fleet_rows sc_fleet_rows_of(sc_arena *arena, const symcheck_report *report);

/* change.c: What has changed between two JSON reports, and what the failures of `news` say that it costs.
 * NULL if no package has changed and no machine is lost. */
sc_value *sc_change_between(sc_arena *arena, const sc_value *before, const sc_value *after,
                            const symcheck_report *news);
/* With its paths relative to the subject's site. Either may be NULL. */
const char *sc_short_message(sc_arena *arena, const char *message, const char *subject);
/* A machine is accepted if it passes only because its errors are. */
typedef enum {
    SC_MACHINE_OK = 1,
    SC_MACHINE_ACCEPTED = 2,
    SC_MACHINE_FAILS = 4,
    SC_ANY_MACHINE = 7
} sc_machine_state;
/* `kinds` is a report's "machines", or NULL. */
sc_strings sc_machines_in(sc_arena *arena, const sc_value *kinds, sc_machine_state wanted);
/* Warns of those that the earlier JSON report has, and `kinds` has not. */
void sc_report_unchecked_machines(symcheck_report *report, const sc_value *before, const sc_value *kinds);
sc_strings sc_lost_machines(sc_arena *arena, const sc_value *before, const sc_value *after);

/* support_table.c: The rows of `supports`, for people. */
void sc_put_support(sc_buffer *out, const sc_value *sections, bool as_markdown);

/* stack.c: The doctor's stack, and paths, as people are shown them. */
/* With each path below the report's site made relative to it. NULL stays NULL. */
const char *sc_relative_text(sc_arena *arena, const symcheck_report *report, const char *text);
/* In 25 lines at most. */
void sc_put_short_stack(sc_buffer *out, const symcheck_report *report);
