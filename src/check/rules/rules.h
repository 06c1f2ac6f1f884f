/* The rules about modules that are loaded together. */
#pragma once

#include "check/diagnose/diagnosis.h"
#include "check/target/target.h"
#include "core/knowledge/profile.h"
#include "core/report/report.h"
#include "core/resolve/resolution.h"

/* calls.c: Is what a module calls a function, and of the type that the module takes it for? */
void sc_check_calls(symcheck_report *report, const sc_resolution *resolution);

/* entry_points.c: Do the modules define the entry functions that will be looked up? */
/* `entries` ends with NULL, and may be NULL. */
void sc_check_entry_points(symcheck_report *report, sc_profiles profiles, sc_modules modules,
                           const char *const *entries);

/* processor.c: Does the target's processor have the instructions of a module's host code? */
void sc_check_processor(symcheck_report *report, const sc_target *target, sc_modules modules);

/* release_pairs.c: A module of CuTe DSL and its runtime must be of releases that fit, even where every name
 * resolves. */
/* With no modules, it is about those that the installed DSL would compile. */
void sc_check_release_pairs(sc_diagnosis *diagnosis);

/* trace.c: --why: every place that was looked at for one symbol, in order. */
/* Adds the section "why". */
void sc_trace(symcheck_report *report, sc_resolution *resolution, const char *symbol);
