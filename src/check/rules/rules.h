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

/* known_issues.c: Faults that were reported for one combination of package, flavour and GPU. */
/* "cu12", for a JIT's runtime; NULL if it is not known. */
const char *sc_flavour_name(sc_arena *arena, const sc_target *target, sc_place runtime);
void sc_check_known_issues(symcheck_report *report, const sc_target *target, sc_packages installed,
                           const char *flavour);

/* node.c: What keeps an image from starting on a node, or from using its GPUs there. */
/* Does nothing unless the target is an image on a node. */
void sc_check_image_on_node(symcheck_report *report, const sc_target *target);

/* driver_state.c: Findings about the driver itself, from what the probe saw and from where its files are. */
#define SC_PTX_COMPILER "libnvidia-ptxjitcompiler.so"

/* `absence` is the effect of a machine without a driver or a GPU. */
void sc_check_driver(sc_diagnosis *diagnosis, sc_effect absence);
/* Whether a driver that was only stated can drive the GPUs. */
void sc_check_gpus(symcheck_report *report, const sc_driver *driver);
/* A part of the driver that libcuda opens by itself. `name` ends in ".so"; `user` is a JIT, or NULL for PTX.
 */
void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, sc_effect effect, const char *user);
