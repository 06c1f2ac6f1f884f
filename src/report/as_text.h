/* The report for a person. */
#pragma once

#include "report/report.h"

void sc_render_text(sc_buffer *out, const symcheck_report *report, bool colour);
/* "yes", "12", "none" */
const char *sc_scalar_text(sc_arena *arena, const sc_value *value);
/* One finding, as the text report has it. */
void sc_render_finding(sc_buffer *out, const sc_finding *finding, bool colour);
/* What follows a finding's first line: its symbols, details, cause and fix. */
void sc_render_finding_body(sc_buffer *out, const sc_finding *finding, bool colour);
