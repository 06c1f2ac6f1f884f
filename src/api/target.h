/* What the caller has said about where code must run, and how one question starts from it. */
#pragma once

#include "orc/link.h"
#include "report/policy.h"
#include "stack/stack.h"

struct symcheck_target {
    sc_arena arena;
    const char *refusal; /* of the first value that was refused */
    bool past_limit;     /* that is why */
    unsigned flags, seconds;
    sc_world world;         /* its settings alone */
    sc_variables inherited; /* the process's environment; `world` has only the variables that were given */
    sc_strings snapshots;
    sc_map defined;
    sc_policy policy;
    sc_tree *local[2], *in_root[2]; /* by sc_access */
};

typedef struct sc_question {
    symcheck_report *report;
    sc_arena *arena;
    const symcheck_target *target;
    sc_world world; /* with snapshots, the settings to lay over each */
    sc_link_options link;
    bool probes;
} sc_question;

/* Runs the work unless the target is unusable, and applies the target's policy to its report. */
symcheck_report *sc_ask(symcheck_target *target, void (*work)(sc_question *question, void *context),
                        void *context);
/* Sets the world's driver by a probe, if the target says so, which loads `codes` if it says that too. */
void sc_probe_driver(sc_arena *arena, const sc_question *question, sc_world *world,
                     const sc_device_code *codes, size_t count);
sc_stack sc_question_stack(const sc_question *question, sc_world *world);
void sc_settle(const symcheck_target *target, symcheck_report *report);

/* Puts the question to the world, or to each snapshot's. `work` may add to its report alone. */
void sc_for_each_world(sc_question *question,
                       void (*work)(symcheck_report *report, sc_world *world, void *context), void *context);
/* NULL if the report has gained the reason. */
const sc_value *sc_read_snapshot(symcheck_report *report, const char *path);
