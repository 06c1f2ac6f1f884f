/* Trials run an environment's own code: its imports, its JITs' compilers, and a kernel of each framework. */
#pragma once

#include "environment/model/model.h"

typedef struct sc_trial {
    const char *name;
    sc_effect effect;          /* of its failure */
    const sc_package *package; /* may be NULL */
    const char *module;        /* that it imports, or NULL */
    const char *tool;          /* the compiler's path, or NULL */
    unsigned arch;             /* that it compiles for, or 0 */
    bool is_root, is_kernel;
    sc_value *order;        /* for runner.py */
    const sc_value *result; /* from runner.py */
    const char *output;
    bool has_passed;
} sc_trial;

/* The trials of one environment. */
typedef struct sc_trials {
    symcheck_report *report;
    const sc_model *model;
    const sc_selected_environment *selected;
    bool launches;     /* this machine is the target, and has a GPU */
    sc_target *target; /* with the environment's sites */
    sc_map packages;   /* by their top modules */
    SC_VEC(sc_trial) all;
} sc_trials;

/* plan.c */
void sc_plan_trials(sc_trials *trials);
/* The module whose import leads to the fault, if reading leaves it open whether that matters; else NULL. */
const char *sc_open_module(const sc_finding *finding);
/* The rules' finding that this import or this compiler fails, or NULL. */
sc_finding *sc_foreseen(const sc_trials *trials, const sc_trial *trial);
/* The package that a module belongs to, or NULL. `module` may be NULL. */
const sc_package *sc_package_of_module(const sc_trials *trials, const char *module);

/* runner.c: Returns NULL, or why they could not run. It adds the trials that follow from the others: the
 * roots together, and the submodules that fail. */
const char *sc_run_trials(sc_trials *trials);

/* evidence.c: What a failure's own facts say of its cause, where no message is known to tell it. */
void sc_add_trial_facts(const sc_trials *trials, const sc_trial *trial, sc_finding *finding);
/* Puts a cause that the evidence shows in the place of one that is only usual. */
void sc_find_trial_cause(const sc_trials *trials, const sc_trial *trial, sc_finding *finding);
