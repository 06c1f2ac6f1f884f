/* The search path as people write it. */
#pragma once

#include "core/fs/tree.h"

typedef struct sc_path_entry {
    sc_place place;
    const char *typed;    /* as it was written */
    const char *origin;   /* "-L", or a variable's name */
    const char *variable; /* the variable that sets this entry, or that would replace it; may be NULL */
    bool files_only;      /* its JIT opens each entry as it stands: no directory, archive or repair */
    bool is_discovered;   /* its JIT finds it by itself */
} sc_path_entry;
typedef SC_VEC(sc_path_entry) sc_search_path;

typedef struct sc_repair {
    const char *slip; /* "has a carriage return at its end"; NULL if none was found */
    sc_strings meant;
} sc_repair;

/* What an entry that does not exist may have been meant to say. */
sc_repair sc_repair_entry(sc_arena *arena, const char *typed, const char *home);
