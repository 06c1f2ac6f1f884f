/* What was lost, and what was gained, between two JSON reports. */
#pragma once

#include "core/report/report.h"

/* Returns false, having done nothing, unless one of the two files is a report. */
bool sc_compare_reports(symcheck_report *report, const char *before, const char *after);
