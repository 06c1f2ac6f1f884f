/* Opens the libraries of a resolution, links its objects against them, and runs their initializers. */
#pragma once

#include "core/orc/check.h"

#include <symcheck/symcheck.h>

typedef struct sc_load_result {
    symcheck_loaded *loaded;
    sc_link_result link; /* why that is NULL */
} sc_load_result;

/* For a resolution without errors. `request` has the caller's wishes; its modules are not looked at. */
sc_load_result sc_load(sc_arena *arena, const sc_resolution *resolution, const symcheck_request *request);
