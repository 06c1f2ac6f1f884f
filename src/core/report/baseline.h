/* The faults of an earlier report, which are accepted so that only new ones fail.
 *
 * A finding pools files, GPUs and drivers, and no longer says which file fails on which. So a report also
 * lists its faults: a row for each cause, GPU and driver branch, with the paths that fail there. */
#pragma once

#include "core/base/map.h"
#include "core/base/value.h"
#include "core/report/finding.h"

typedef struct sc_baseline {
    const sc_value *report; /* the last one that was added */
    sc_map faults;          /* a code and a path, to the rows that have both */
} sc_baseline;

/* The rows for the errors and warnings among findings that are not yet grouped. `given` were scanned. */
sc_value *sc_list_faults(sc_arena *arena, sc_strings given, sc_findings findings);
/* Those of a JSON report. */
sc_members sc_faults_of(sc_arena *arena, const sc_value *report);
/* The row that stands for all of a finding in a JSON report. */
sc_value *sc_fault_of_stored(sc_arena *arena, const sc_value *report, const sc_value *finding);

/* Adds a JSON report. Returns NULL, or what is wrong with it. */
const char *sc_baseline_add(sc_arena *arena, sc_baseline *baseline, sc_bytes text);
void sc_baseline_index(sc_arena *arena, sc_baseline *baseline, const sc_value *report);
/* The paths of the row for which the baseline has no such fault. */
sc_strings sc_new_paths(sc_arena *arena, const sc_baseline *baseline, const sc_value *fault);
void sc_baseline_apply(sc_arena *arena, const sc_baseline *baseline, sc_strings given, sc_findings findings);
