/* Where a stack's libraries are installed, and which of them the stack would take. */
#pragma once

#include "check/target/target.h"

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
