/* Where code must run: this machine, a sysroot or a snapshot, with what the user has said about it. */
#pragma once

#include "check/packages/catalog.h"
#include "check/target/container.h"
#include "core/knowledge/profile.h"
#include "core/loader/library.h"
#include "gpu/driver.h"

#include <symcheck/symcheck.h>

typedef struct sc_variable {
    const char *name, *value;
} sc_variable;
typedef SC_VEC(sc_variable) sc_variables;

typedef struct sc_typed_path {
    const char *text;
    bool literal; /* a shell has seen to it, so it holds no slip */
} sc_typed_path;

typedef struct sc_environments sc_environments;

typedef struct sc_target {
    sc_tree *tree;
    sc_tree *local;                /* this machine's files */
    const char *root;              /* the sysroot, or NULL */
    const sc_container *container; /* if the sysroot is a saved image */
    sc_machine machine;            /* 0 for this one's */
    const char *working_directory;
    sc_variables environment;
    sc_strings hwcaps;
    sc_ldcache cache;
    sc_driver driver;
    /* For an image on a node: the node's own driver, and the image's forward-compatibility libcuda if that
     * is the one that would be loaded. */
    const sc_driver *node_driver;
    const struct sc_compat_library *compat;
    bool is_node_of_table; /* see sc_leave_out_toolkit */
    sc_profiles profiles;

    SC_VEC(sc_typed_path) libraries;
    sc_strings search_variables;
    const char *host; /* NULL for the default */
    sc_strings prefixes;
    bool this_process, lazy;

    sc_catalogs *catalogs;
    sc_environments *environments;
    sc_strings sites; /* see sc_sites */
    bool sites_known;
    const sc_value *snapshot; /* that it was restored from, or NULL */
} sc_target;

/* Fills in what a target on disk tells of itself. */
void sc_target_look_around(sc_arena *arena, sc_target *target);
/* Of texts that read NAME=VALUE. */
sc_variables sc_variables_of(sc_arena *arena, sc_strings texts);
/* NULL if it is unset. */
const char *sc_target_variable(const sc_target *target, const char *name);
/* NULL if it is unset or empty. */
const char *sc_target_value(const sc_target *target, const char *name);
/* Whether a profile has its JIT take its libraries from that variable. */
bool sc_is_jit_variable(const sc_target *target, const char *name);
/* As NAME=VALUE, for a program that is started. */
sc_strings sc_target_variables(sc_arena *arena, const sc_target *target);
/* A path of the user's: in the target if it is there, else on this machine. */
sc_place sc_target_place(sc_arena *arena, const sc_target *target, const char *typed);
/* `machine` may be 0 for the target's. */
sc_loader sc_target_loader(sc_arena *arena, const sc_target *target, sc_machine machine);
/* Whether the user has named a GPU or a driver, or asked for one. */
bool sc_target_has_device(const sc_target *target);
/* Ends a summary: ", for sm_90 on driver 580 (CUDA 13.0)", or that device code was left out. */
const char *sc_device_scope(sc_arena *arena, const sc_target *target);

/* Those that a variable such as PATH lists. */
sc_strings sc_directories_in(sc_arena *arena, const sc_target *target, const char *variable);
/* The first file of that name in a directory of PATH, or NULL. */
const char *sc_which(sc_arena *arena, const sc_target *target, const char *name);

/* For a target that runs Windows, whether symcheck does or not. */

/* Where C:\a\b lies in the target's tree. Without a sysroot, the drive is the nearest directory above `near`
 * that has such a path, as on a mounted disk. Any other path stays as it is. */
const char *sc_path_from_windows(sc_arena *arena, const sc_target *target, const char *near,
                                 const char *path);
/* The paths of a variable such as PATH. Those that were typed for this host are taken too. */
sc_strings sc_windows_path_list(sc_arena *arena, const sc_target *target, const char *list);
/* Gives the loader the target's System32 and PATH. */
void sc_add_windows_folders(sc_arena *arena, const sc_target *target, const char *near, sc_loader *loader);

/* active.c: Which Python a job on the target would run. */
/* The directories in which it finds packages. Call it once before threads share the target. */
sc_strings sc_sites(sc_arena *arena, sc_target *target);

/* describe.c: A target as a bug report should give it. */
sc_value *sc_describe_system(sc_arena *arena, sc_target *target);
/* The variables that a check reads, and their misspellings: all that a snapshot keeps. */
sc_variables sc_variables_read(sc_arena *arena, const sc_target *target);

/* runtimes.c: Where a stack's libraries are installed, and which of them the stack would take. */
typedef struct sc_choice {
    sc_strings paths; /* the stack's own choice first, then the others */
    const char *why;
} sc_choice;

/* The runtime that has a file of that name, or NULL. */
const sc_runtime *sc_runtime_named(const sc_target *target, const char *path);
/* In the first of these sites that has it, else at its absolute places. */
sc_choice sc_find_runtime(sc_arena *arena, const sc_target *target, const sc_runtime *runtime,
                          sc_strings sites);
/* 13 for a path with a directory cu13; else 0. */
unsigned sc_flavour_of(const char *path);
/* The release of the profile's package that the file came with, or NULL. */
const char *sc_release_of(sc_arena *arena, const sc_profile *profile, sc_place place);
