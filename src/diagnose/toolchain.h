/* The programs, headers, libraries and directories that a JIT looks for, as its profile lists them. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* Adds what each JIT would pick to `picked`. */
void sc_check_toolchains(symcheck_report *report, sc_target *target, sc_packages installed, sc_value *picked);
