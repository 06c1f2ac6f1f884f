/* The report as SARIF 2.1.0, for code-scanning pipelines. */
#pragma once

#include "report/report.h"

sc_value *sc_report_sarif(sc_arena *arena, const symcheck_report *report);
