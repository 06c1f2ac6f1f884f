/* What in an object keeps it from being linked by a JIT, or from running once it is. */
#pragma once

#include "core/resolve/resolution.h"

typedef enum {
    SC_NO_OBSTACLE,
    /* Seen in the object. JITLink passes some of these, and the code then crashes. */
    SC_STATIC_TLS_MODEL,
    SC_ANY_TLS,       /* for another JIT */
    SC_WRITABLE_TEXT, /* likewise */
    SC_UNSTARTED_HOOKS,
    SC_IFUNC,
    SC_TRAMPOLINES,
    SC_CREL,
    /* Told by LLVM. */
    SC_OUT_OF_RANGE,
    SC_UNSUPPORTED_RELOCATION,
    SC_UNSUPPORTED_SYMBOL,
    SC_FOREIGN_SECTION_BOUNDS,
    SC_NOT_LINKABLE,
} sc_obstacle;

/* `foreign` if a JIT other than symcheck's will link it. */
sc_obstacle sc_obstacle_in(sc_arena *arena, sc_unit *unit, bool foreign);
/* The symbols that the sections which a JIT keeps refer to in that way; see format/object.h. */
sc_strings sc_symbols_referenced(sc_arena *arena, sc_unit *unit, unsigned how);
