/* check and load: modules that are linked together. */
#pragma once

#include "check/rules/pipeline.h"

typedef struct sc_check_request {
    symcheck_request given;
    const char *problem;      /* with what was given */
    symcheck_loaded **loaded; /* NULL for a check without a load */
} sc_check_request;

void sc_check_command(sc_command *command, const sc_check_request *request);
/* The part that is done for each machine. */
void sc_check_on(symcheck_report *report, sc_target *target, sc_job *job);

/* commands/check.c supplies the rest. */

typedef SC_VEC(sc_module) sc_module_list;
/* Adds the modules of a zip file that torch loads. False for any other zip file. */
bool sc_open_model_package(sc_command *command, const sc_module *package, sc_module_list *found);
void sc_check_fleet(sc_command *command, const sc_job *job);
/* Says how much the report's findings on the site's packages matter. */
void sc_judge_stack(symcheck_report *report, const sc_command *command, sc_target *target, sc_place site);
