/* C++ names as people write them. */
#pragma once

#include "core/base/arena.h"

/* NULL for a name that is not mangled, or whose plain form is beyond the limit. */
const char *sc_demangle(sc_arena *arena, const char *name);
/* The demangled name where there is one, else the name. */
const char *sc_readable(sc_arena *arena, const char *name);
