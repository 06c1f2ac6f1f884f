/* Findings with one cause, told once with the files that they affect. */
#pragma once

#include "base/map.h"
#include "report/report.h"

/* Adds a copy of the finding unless the report has its like. `folds` starts empty. */
void sc_fold(symcheck_report *report, sc_map *folds, const sc_finding *finding, sc_strings files);
void sc_fold_finish(symcheck_report *report, const sc_map *folds);
