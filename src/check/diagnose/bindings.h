/* The plain facts of a resolution: each need with its provider, and what became of each place that was
 * searched. */
#pragma once

#include "core/orc/check.h"
#include "core/report/report.h"

sc_searched_places sc_places_searched(sc_resolution *resolution);
/* Adds the modules and their needs. With `only_misses` it leaves out those that are met, of which a whole
 * environment has millions. */
void sc_report_bindings(symcheck_report *report, const sc_resolution *resolution, bool only_misses);

/* link.c: Findings from the ORC link, and from a load. */
/* Also tells each module of the report what became of its link. */
void sc_report_link(symcheck_report *report, const sc_resolution *resolution, const sc_link_result *link);
void sc_report_load_failure(symcheck_report *report, const sc_load_result *load);
