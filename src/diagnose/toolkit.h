/* cuTile's compiler, tileiras, and the ptxas and libnvvm that it uses. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* Describes them in `compilers`. */
void sc_check_toolkit(symcheck_report *report, const sc_target *target, sc_packages packages,
                      sc_value *compilers);
