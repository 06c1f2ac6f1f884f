/* The CUDA and runtime libraries that a running process has really mapped. */
#pragma once

#include "report/report.h"
#include "target/target.h"

void sc_report_process(symcheck_report *report, const sc_target *target, long pid);
/* `maps` is the text of /proc/PID/maps. */
void sc_report_mapped(symcheck_report *report, const sc_target *target, const char *maps);
