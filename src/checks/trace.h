/* --why: every place that was looked at for one symbol, in order. */
#pragma once

#include "report/report.h"
#include "resolve/resolution.h"

/* Adds the section "why". */
void sc_trace(symcheck_report *report, sc_resolution *resolution, const char *symbol);
