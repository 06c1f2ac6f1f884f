/* Where the loader looks for a library, after glibc's elf/dl-load.c. */
#pragma once

#include "core/loader/library.h"

/* One place where a library is looked for. */
typedef struct sc_candidate {
    sc_place place;
    sc_rule rule;
} sc_candidate;
typedef SC_VEC(sc_candidate) sc_candidates;

/* Every path at which the loader would look for `name`, in order. `needer` may be NULL. */
sc_candidates sc_candidates_for(sc_arena *arena, const sc_loader *loader, const sc_library *needer,
                                const char *name);
/* The first of them that ends the search: a library of the right machine, or a file that breaks the load.
 * NULL if there is none, or SC_UNRECORDED if there may be one. */
const sc_file *sc_locate(sc_arena *arena, const sc_loader *loader, const sc_library *needer, const char *name,
                         sc_candidate *found);
/* The directories of LD_LIBRARY_PATH and the default ones. */
sc_strings sc_system_directories(sc_arena *arena, const sc_loader *loader);
bool sc_is_default_directory(const sc_abi *abi, const char *directory);
