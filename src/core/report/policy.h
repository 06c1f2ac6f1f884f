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
void sc_policy_apply(sc_policy policy, sc_findings findings);
sc_policy sc_unused_rules(sc_arena *arena, sc_policy policy, sc_findings findings);
/* A policy file with these rules, and one more for each failure. */
sc_value *sc_policy_extended(sc_arena *arena, sc_policy policy, sc_findings failures, sc_strings given);
/* A path from its site, or from one of the paths that were `given`; NULL if it is in neither. That part stays
 * the same when an environment or an image is built again under another name. */
const char *sc_path_inside(sc_strings given, const char *path);
