/* The plain facts of a resolution: each need with its provider, and what became of each place that was
 * searched. */
#pragma once

#include "core/report/report.h"
#include "core/resolve/resolution.h"

sc_searched_places sc_places_searched(sc_resolution *resolution);
/* Adds the modules and their needs. With `only_misses` it leaves out those that are met, of which a whole
 * environment has millions. */
void sc_report_bindings(symcheck_report *report, const sc_resolution *resolution, bool only_misses);
