/* What is known about one JIT stack. docs/profiles.md gives the format. */
#pragma once

#include "core/base/value.h"

typedef enum { SC_BY_DISCOVERY, SC_BY_HOST, SC_BY_LIST } sc_supply;

/* A library that a stack's modules call. */
typedef struct sc_runtime {
    const struct sc_profile *profile;
    const char *name, *install, *archive;
    sc_strings symbols, files; /* patterns */
    sc_supply from;
    sc_members since;             /* release to the symbols that it brought, newest first */
    const char *always_loaded_by; /* a pattern for releases that add it to whatever the variable says */
    sc_strings stubs;             /* patterns for its link stubs, of any machine */
} sc_runtime;

typedef struct sc_profile {
    const char *name, *title, *variable;
    sc_strings mistyped, packages, related;
    sc_strings entries; /* the symbols by which it finds an entry, with {name} for that */
    bool one_release;   /* its packages must all have one version */
    SC_VEC(sc_runtime) runtimes;
    sc_members floors, known_issues, driver_libraries, toolchain, fits;
    sc_members oldest_gpus, caches, trials;
    sc_strings trial_variables; /* NAME=VALUE */
} sc_profile;
typedef SC_VEC(const sc_profile *) sc_profiles;

/* It replaces one of the same name. Returns NULL, or what is wrong with the text. */
const char *sc_profile_add(sc_arena *arena, sc_profiles *profiles, sc_bytes text);
sc_profiles sc_shipped_profiles(sc_arena *arena);
/* By its file name. */
bool sc_is_file_of(const sc_runtime *runtime, const char *path);
/* Whether a fix can export it in a shell. */
bool sc_is_variable_name(const char *name);
/* Whether a variable's name is a slip for the profile's own. */
bool sc_is_mistyped(sc_arena *arena, const sc_profile *profile, const char *name);
