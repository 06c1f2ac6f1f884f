/* Findings about the entries of the search path themselves, and about the variables that set it. */
#pragma once

#include "diagnose/diagnosis.h"

void sc_report_search_path(sc_diagnosis *diagnosis);
/* Variables whose name is nearly that of a JIT's own. */
void sc_report_mistyped(symcheck_report *report, const sc_target *target);
