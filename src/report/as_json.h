/* The report for a script; docs/schemas/report.schema.json describes it. */
#pragma once

#include "report/report.h"

sc_value *sc_report_json(sc_arena *arena, const symcheck_report *report);
