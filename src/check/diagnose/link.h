/* Findings from the ORC link, and from a load. */
#pragma once

#include "core/orc/load.h"
#include "core/report/report.h"

/* Also tells each module of the report what became of its link. */
void sc_report_link(symcheck_report *report, const sc_resolution *resolution, const sc_link_result *link);
void sc_report_load_failure(symcheck_report *report, const sc_load_result *load);
