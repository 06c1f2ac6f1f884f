/* Known findings that a team has accepted, by code and subject, each with a reason. */
#pragma once

#include "core/base/value.h"
#include "core/report/finding.h"

#include <symcheck/symcheck.h>

typedef SC_VEC(const sc_value *) sc_policy;

/* Adds the rules of a policy file. Returns NULL, or what is wrong with it. */
const char *sc_policy_add(sc_arena *arena, sc_policy *policy, sc_bytes text);
/* Adds the codes and cause ids of --fail-on. Returns NULL, or which name is neither. */
const char *sc_fail_on_add(sc_arena *arena, sc_strings *fail_on, const char *list);
/* `given` are the paths that were scanned. */
void sc_policy_apply(sc_arena *arena, sc_policy policy, sc_strings given, sc_findings findings);
sc_policy sc_unused_rules(sc_arena *arena, sc_policy policy, sc_strings given, sc_findings findings);
/* A policy file with these rules, and one more for each failure. */
sc_value *sc_policy_extended(sc_arena *arena, sc_policy policy, sc_findings failures, sc_strings given);
/* A path from the one that was `given`, or else from its site. That part stays the same when an environment
 * or an image is built again under another name. Any other text stays as it is. */
const char *sc_path_inside(sc_arena *arena, sc_strings given, const char *path);
/* "535" for "535.230.02" or "driver 535.230.02 (CUDA 12.2)", and "12.2" for a driver that is known only by
 * that. NULL if it names none. */
const char *sc_branch_in(sc_arena *arena, const char *driver);
