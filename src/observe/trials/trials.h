/* Trials run an environment's own code: its imports, its JITs' compilers, and a kernel of each framework. */
#pragma once

#include "environment/model/model.h"

typedef struct sc_trial {
    const char *name;
    sc_effect effect;          /* of its failure */
    const sc_package *package; /* may be NULL */
    const char *tool;          /* the compiler's path, or NULL */
    sc_value *order;           /* for runner.py */
    const sc_value *result;    /* from runner.py */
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
    sc_members together; /* the results of importing the roots in one process */
} sc_trials;

/* plan.c */
void sc_plan_trials(sc_trials *trials);
/* The module whose import leads to the fault, if reading leaves it open whether that matters; else NULL. */
const char *sc_open_module(const sc_finding *finding);
/* The package that a module belongs to, or NULL. `module` may be NULL. */
const sc_package *sc_package_of_module(const sc_trials *trials, const char *module);

/* runner.c: Returns NULL, or why they could not run. */
const char *sc_run_trials(sc_trials *trials);
