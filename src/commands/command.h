/* What the caller has said about where code must run, and how one command starts from it. */
#pragma once

#include "format/device_code.h"
#include "fs/tree_cache.h"
#include "orc/link.h"
#include "report/policy.h"
#include "target/setup.h"

struct symcheck_target {
    sc_arena arena;
    const char *refusal; /* of the first value that was refused */
    bool past_limit;     /* that is why */
    unsigned flags, seconds;
    sc_target target;       /* its settings alone */
    sc_variables inherited; /* the process's environment; `target` has only the variables that were given */
    sc_strings snapshots;
    sc_map defined;
    sc_policy policy;
    sc_tree_cache *local[2], *in_root[2]; /* by sc_access */
};

typedef struct sc_command {
    symcheck_report *report;
    sc_arena *arena;
    const symcheck_target *settings;
    sc_target target; /* with snapshots, the settings to lay over each */
    sc_link_options link;
    bool probes;
} sc_command;

/* Runs the work unless the target is unusable, and applies the target's policy to its report. */
symcheck_report *sc_run_command(symcheck_target *settings, void (*work)(sc_command *command, void *context),
                                void *context);
/* Sets the target's driver by a probe, if the target says so, which loads `codes` if it says that too. */
void sc_probe_driver(sc_arena *arena, const sc_command *command, sc_target *target,
                     const sc_device_code *codes, size_t count);
sc_setup sc_command_setup(const sc_command *command, sc_target *target);
void sc_settle(const symcheck_target *settings, symcheck_report *report);

/* Puts the command to the target, or to each snapshot's. `work` may add to its report alone. */
void sc_for_each_target(sc_command *command,
                        void (*work)(symcheck_report *report, sc_target *target, void *context),
                        void *context);
/* NULL if the report has gained the reason. */
const sc_value *sc_read_snapshot(symcheck_report *report, const char *path);
