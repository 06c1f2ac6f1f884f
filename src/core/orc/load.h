/* Opens the libraries of a resolution, links its objects against them, and runs their initializers. */
#pragma once

#include "core/orc/check.h"

#include <symcheck/symcheck.h>

typedef struct sc_load_result {
    symcheck_loaded *loaded; /* NULL if one of the following says why not */
    const char *unloadable;  /* why these are not modules that can be loaded here */
    const char *archive;     /* one in the search path that the caller cannot take members from */
    const char *refused;     /* the library that dlopen or dlsym failed on, */
    const char *reason;      /* and the loader's words */
    sc_link_result link;
} sc_load_result;

/* For a resolution without errors. `request` has the caller's wishes; its modules are not looked at. */
sc_load_result sc_load(sc_arena *arena, const sc_resolution *resolution, const symcheck_request *request);
