/* Is what a module calls a function, and of the type that the module takes it for? */
#pragma once

#include "report/report.h"
#include "resolve/resolution.h"

void sc_check_calls(symcheck_report *report, const sc_resolution *resolution);
