/* The stages that every command runs on the modules that it has selected. Policy, grouping and prose follow
 * in sc_report_finish. */
#pragma once

#include "check/command.h"
#include "check/rules/rules.h"
#include "gpu/judge.h"

/* Modules that are loaded together, on one target. */
typedef struct sc_job {
    const sc_command *command;
    sc_setup setup; /* the command says what it knows of the host; sc_job_on fills in the rest */
    sc_modules modules;
    const char *const *entries; /* may be NULL, like the next */
    const char *why;
    bool only_summarises; /* its one module is judged later, for many GPUs and drivers */

    /* What does not depend on the target, so a fleet does it once. */
    sc_device_code *codes; /* beside the modules; NULL until they are read */

    sc_resolution *resolution;
    sc_link_result link;
    sc_device_verdict device;      /* of the last module */
    const symcheck_report *floors; /* if it only summarises */
} sc_job;

sc_job sc_job_on(const sc_command *command, sc_target *target, sc_modules modules);
/* The read stage. Returns NULL, or what is wrong with the file; the text completes "it ...". The caller says
 * whether the module `stands_alone` as far as it knows. */
const char *sc_read_module(sc_arena *arena, const sc_command *command, sc_module *module);
/* Finds and examines the modules' device code, for the job's GPUs or, with none, for any. */
void sc_read_device_code(sc_arena *arena, sc_job *job);
/* The target's driver, with the variables that change what it loads. */
sc_driver sc_driver_as_set(const sc_target *target);

/* The first stage alone, which reports nothing. A scan looks at its result before it goes on. */
void sc_resolve_job(sc_arena *arena, sc_job *job);
/* Resolves, unless that is done, links, and runs the table of rules. */
void sc_run_pipeline(symcheck_report *report, sc_job *job);
/* What holds of the target whatever the modules are. `absence` is the effect of having no driver or GPU. */
void sc_check_machine(symcheck_report *report, sc_job *job, sc_effect absence);
