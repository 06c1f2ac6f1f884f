/* What scan, doctor and explain do with what they have selected: every rule, the load graph, and the judge.
 */
#pragma once

#include "environment/rules/files.h"
#include "environment/rules/jits.h"

typedef struct sc_checked {
    sc_model *model;
    size_t modules; /* that were checked */
    sc_jits *jits;  /* beside the model's environments */
} sc_checked;

/* A selection that has `models` is read once, however many GPUs and drivers it is judged for. The report must
 * then lie in the command's arena. */
sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress);
