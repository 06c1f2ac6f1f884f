/* Does the target's processor have the instructions of a module's host code? */
#pragma once

#include "report/report.h"
#include "resolve/resolution.h"
#include "target/target.h"

void sc_check_processor(symcheck_report *report, const sc_target *target, sc_modules modules);
