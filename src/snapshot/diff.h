/* How two snapshots differ, with what can change a result first. */
#pragma once

#include "report/report.h"

void sc_snapshot_diff(symcheck_report *report, const sc_value *before, const sc_value *after);
