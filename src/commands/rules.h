/* What scan, doctor and explain do with what they have selected: every rule, and then the verdict. */
#pragma once

#include "environment/rules/files.h"
#include "environment/rules/jits.h"

typedef struct sc_checked {
    sc_model *model;
    size_t modules; /* that were checked */
    sc_jits *jits;  /* beside the model's environments */
} sc_checked;

sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress);
/* Its two halves, for a command that reads the files once, and judges them many times. */
void sc_run_file_rules(sc_model *model, sc_progress progress);
sc_checked sc_reach_verdict(symcheck_report *report, sc_model *model, const sc_selection *selection);
