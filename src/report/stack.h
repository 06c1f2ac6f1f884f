/* The doctor's stack, and paths, as people are shown them. */
#pragma once

#include "report/report.h"

/* With each path below the report's site made relative to it. NULL stays NULL. */
const char *sc_relative_text(sc_arena *arena, const symcheck_report *report, const char *text);
/* The same for the stack among its sections. */
sc_value *sc_relative_sections(sc_arena *arena, const symcheck_report *report);
/* In 25 lines at most. */
void sc_put_short_stack(sc_buffer *out, const sc_value *stack);
