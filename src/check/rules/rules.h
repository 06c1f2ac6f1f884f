/* The rules about modules that are loaded together, and about the machine. pipeline.c has their table. */
#pragma once

#include "check/diagnose/diagnosis.h"

/* calls.c: Is what a module calls a function, and of the type that the module takes it for? */
void sc_check_calls(sc_diagnosis *diagnosis);

/* entry_points.c: Do the modules define the functions that will be looked up? `entries` ends with NULL. */
void sc_check_entry_points(sc_diagnosis *diagnosis, const char *const *entries);

/* processor.c: Does the target's processor have the instructions of a module's host code? */
void sc_check_processor(sc_diagnosis *diagnosis);

/* release_pairs.c: A module of CuTe DSL and its runtime must be of releases that fit, even where every name
 * resolves. With no modules, it is about those that the installed DSL would compile. */
void sc_check_release_pairs(sc_diagnosis *diagnosis);

/* trace.c: Adds the section "why": every place that was looked at for one symbol, in order. */
void sc_trace(symcheck_report *report, sc_resolution *resolution, const char *symbol);

/* floors.c: Is the driver new enough for the runtimes, the packages and the Driver API functions in use? */
/* What the resolution would be blamed for on a driver as old as `oldest`. The findings name no driver yet. */
const symcheck_report *sc_find_floors(sc_diagnosis *diagnosis, const sc_driver *oldest);
/* Adds those that hold for this driver. */
void sc_judge_floors(symcheck_report *report, const sc_driver *driver, const symcheck_report *floors);
/* Both for the target's driver, and a search for fixes. */
void sc_check_floors(sc_diagnosis *diagnosis);
void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages);
/* The profile's row for this library, or NULL. */
const sc_value *sc_floor_of(sc_arena *arena, const sc_target *target, const char *path, const sc_file *file);

/* known_issues.c: Faults that were reported for one combination of package, flavour and GPU. */
/* "cu12", for a JIT's runtime; NULL if it is not known. */
const char *sc_flavour_name(sc_arena *arena, const sc_target *target, sc_place runtime);
void sc_check_known_issues(symcheck_report *report, const sc_target *target, sc_packages installed,
                           const char *flavour);

/* node.c: What keeps an image from starting on a node, or from using its GPUs there. */
void sc_check_image_on_node(symcheck_report *report, const sc_target *target);

/* driver_state.c: Findings about the driver itself, from what the probe saw and from where its files are. */
#define SC_PTX_COMPILER "libnvidia-ptxjitcompiler.so"

/* `absence` is the effect of a machine without a driver or a GPU. */
void sc_check_driver(sc_diagnosis *diagnosis, sc_effect absence);
/* Whether a driver that was only stated can drive the GPUs. */
void sc_check_gpus(symcheck_report *report, const sc_driver *driver);
/* A part of the driver that libcuda opens. `name` ends in ".so"; `user` is a JIT, or NULL for PTX. */
void sc_check_driver_library(sc_diagnosis *diagnosis, const char *name, sc_effect effect, const char *user);
