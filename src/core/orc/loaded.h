/* What a load leaves in the process. */
#pragma once

#include "core/format/archive.h"

#include <symcheck/symcheck.h>

typedef struct sc_served_archive {
    const char *path;
    sc_archive *contents; /* NULL until a member is asked for */
} sc_served_archive;

struct symcheck_loaded {
    sc_arena arena;
    _Atomic size_t users; /* the caller, and each later load that was linked against it */
    SC_VEC(symcheck_loaded *) earlier;
    sc_map addresses; /* of what the modules define */
    SC_VEC(void (*)(void)) finalizers;
    void *atexit_owner;
    bool stays_mapped;

    /* For a load without modules. */
    SC_VEC(void *) libraries; /* dlopen's handles, to look names up in */
    bool serves_host;
    SC_VEC(struct link_map *) served; /* else, the libraries whose names count */
    SC_VEC(sc_served_archive) archives;
    sc_map members_taken;
};

void *sc_loaded_lookup(const symcheck_loaded *loaded, const char *name);
/* Reads the archive's member that defines the name. NULL if there is none, or it was taken before. */
const symcheck_module *sc_loaded_take_member(symcheck_loaded *loaded, const char *name);
void sc_loaded_close(symcheck_loaded *loaded);
