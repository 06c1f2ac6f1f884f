/* The two ways in which findings are accepted: a policy, and a baseline. */
#pragma once

#include "core/base/map.h"
#include "core/base/value.h"
#include "core/report/finding.h"

/* policy.c: Known findings that a team has accepted, by code and subject, each with a reason. */
typedef SC_VEC(const sc_value *) sc_policy;

/* Adds the rules of a policy file. Returns NULL, or what is wrong with it. */
const char *sc_policy_add(sc_arena *arena, sc_policy *policy, sc_bytes text);
/* Adds the codes and cause ids of --fail-on. Returns NULL, or which name is neither. */
const char *sc_fail_on_add(sc_arena *arena, sc_strings *fail_on, const char *list);
/* `given` are the paths that were scanned. */
void sc_policy_apply(sc_arena *arena, sc_policy policy, sc_strings given, sc_findings findings);
void sc_report_unused_rules(symcheck_report *report);
/* A policy file with the report's rules, and one more for each failure. */
sc_value *sc_policy_extended(sc_arena *arena, const symcheck_report *report);
/* A path from the one that was `given`, or else from its site. That part stays the same when an environment
 * or an image is built again under another name. Any other text stays as it is. */
const char *sc_path_inside(sc_arena *arena, sc_strings given, const char *path);
/* "535" for "535.230.02" or "driver 535.230.02 (CUDA 12.2)", and "12.2" for a driver that is known only by
 * that. NULL if it names none. */
const char *sc_branch_in(sc_arena *arena, const char *driver);

/* baseline.c: The faults of an earlier report, which are accepted so that only new ones fail. A finding pools
 * files, GPUs and drivers, and no longer says which file fails on which. So a report also lists its faults: a
 * row for each cause, GPU and driver branch, with the paths that fail there. */
typedef struct sc_baseline {
    const sc_value *report; /* the last one that was added */
    sc_map faults;          /* a code and a path, to the rows that have both */
} sc_baseline;

/* The rows for the errors and warnings among findings that are not yet grouped. `given` were scanned. */
sc_value *sc_list_faults(sc_arena *arena, sc_strings given, sc_findings findings);
/* Those of a JSON report. */
sc_members sc_faults_of(sc_arena *arena, const sc_value *report);
/* The row that stands for all of a finding in a JSON report. */
sc_value *sc_fault_of_stored(sc_arena *arena, sc_strings given, const sc_value *finding);

/* Adds a JSON report. Returns NULL, or what is wrong with it. */
const char *sc_baseline_add(sc_arena *arena, sc_baseline *baseline, sc_bytes text);
void sc_baseline_index(sc_arena *arena, sc_baseline *baseline, const sc_value *report);
/* The paths of the row for which the baseline has no such fault. */
sc_strings sc_new_paths(sc_arena *arena, const sc_baseline *baseline, const sc_value *fault);
void sc_baseline_apply(const symcheck_report *report);
