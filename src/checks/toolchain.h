/* The programs, headers, libraries and directories that a JIT looks for, as its profile lists them: are they
 * there, and do they fit each other and the GPU? */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* Adds what each JIT would pick, and why, to `picked`, which may be NULL. */
void sc_check_toolchains(symcheck_report *report, sc_target *target, sc_packages installed, sc_value *picked);
