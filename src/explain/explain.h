/* Finds the first real failure in a log, behind the misleading one at its end. */
#pragma once

#include "knowledge/profile.h"
#include "report/report.h"

#include <symcheck/symcheck.h>

void sc_explain(symcheck_report *report, sc_profiles profiles, sc_bytes text);
