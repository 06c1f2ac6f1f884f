/* Faults that were reported for one combination of package, flavour and GPU. */
#pragma once

#include "check/target/target.h"
#include "core/report/report.h"

/* "cu12", for a JIT's runtime; NULL if it is not known. */
const char *sc_flavour_name(sc_arena *arena, const sc_target *target, sc_place runtime);
void sc_check_known_issues(symcheck_report *report, const sc_target *target, sc_packages installed,
                           const char *flavour);
