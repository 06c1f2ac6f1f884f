/* What scan, doctor and explain do with what they have selected: every rule, and then the verdict. */
#pragma once

#include "checks/files.h"
#include "checks/jits.h"

typedef struct sc_checked {
    sc_model *model;
    size_t modules; /* that were checked */
    sc_jits *jits;  /* beside the model's environments */
} sc_checked;

sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress);
