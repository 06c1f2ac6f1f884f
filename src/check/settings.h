/* What the caller has said about where code must run: the public symcheck_target. */
#pragma once

#include "check/nodes.h"
#include "check/target/target.h"
#include "core/report/policy.h"

struct symcheck_target {
    sc_arena arena;
    const char *refusal; /* of the first value that was refused */
    bool past_limit;     /* that is why */
    unsigned flags, seconds;
    atomic_bool interrupted;
    sc_target target;        /* its settings alone */
    sc_variables inherited;  /* the process's environment; `target` has only the variables that were given */
    sc_strings target_files; /* snapshots and tables of nodes, as they were named */
    sc_strings snapshots, excluded, imports;
    sc_members usage; /* each file's JSON */
    sc_strings fail_on, extras, groups, requirements;
    sc_bytes piped_snapshot;        /* the last one's text, if it came through a pipe */
    sc_stated_nodes nodes, drivers; /* from tables; and from a list of several, with no GPUs of their own */
    sc_stated_nodes given_drivers;  /* also if there is only one */
    sc_map driver_names;
    const char *platform; /* may be NULL */
    sc_map defined;
    sc_policy policy;
    sc_baseline baseline;
    sc_tree_cache *local, *in_root;
};

/* Fills in zeroed settings for this machine. Returns whether there was memory for it. */
bool sc_settings_start(symcheck_target *settings);
/* Returns NULL, or what is wrong with the image. */
const char *sc_settings_read_image(sc_arena *arena, const symcheck_target *settings, const char *spelling,
                                   sc_container *container);
/* Returns NULL, or what is wrong with the value. */
const char *sc_settings_add(symcheck_target *settings, symcheck_setting setting, const char *value);
