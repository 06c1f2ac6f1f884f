/* What a load leaves in the process. */
#pragma once

#include "core/base/map.h"

#include <symcheck/symcheck.h>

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

    /* For a guard. */
    sc_map members; /* by the names that they define */
    SC_VEC(symcheck_hook) hooks;
};

void *sc_loaded_lookup(const symcheck_loaded *loaded, const char *name);
void sc_loaded_close(symcheck_loaded *loaded);
