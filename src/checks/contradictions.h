/* Packages that contradict each other in a way that changes native code, even where every symbol still
 * resolves. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* For those of the catalog's packages that are `selected`. */
void sc_check_contradictions(symcheck_report *report, const sc_target *target, const sc_catalog *catalog,
                             sc_package_list selected);
