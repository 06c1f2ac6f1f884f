/* The ORC link of a resolution against placeholder addresses. It runs nothing, and finds what a symbol table
 * cannot show. */
#pragma once

#include "core/orc/isolate.h"
#include "core/orc/obstacles.h"

typedef enum {
    SC_LINKED,
    SC_LINK_REFUSED,
    /* The link was not done: */
    SC_LINK_NOT_WANTED,
    SC_LINK_LEFT_TO_JIT,
    SC_LINK_LEFT_TO_LOAD,
    SC_LINK_NO_LLVM,
    SC_LINK_OTHER_MACHINE,
    SC_LINK_NO_CODE,
    SC_LINK_UNRESOLVED,
    SC_LINK_DUPLICATES,
    SC_LINK_NO_PROCESS,
    SC_LINK_TIMED_OUT,
} sc_link_state;

typedef struct sc_link_result {
    sc_link_state state;
    sc_obstacle obstacle; /* for SC_LINK_REFUSED */
    const sc_unit *unit;  /* that it is in; NULL if that is not known */
    sc_strings messages;  /* LLVM's own words, or why no process could be started */
} sc_link_result;

typedef struct sc_link_options {
    sc_isolation isolation;
    sc_link_state left_out; /* SC_LINKED if the link is wanted */
    bool refuses_hooks;     /* nothing would run initializers and finalizers */
} sc_link_options;

sc_link_result sc_link_check(sc_arena *arena, const sc_resolution *resolution,
                             const sc_link_options *options);
/* `errors` is what sc_jit_link returned for the resolution's plan. */
sc_link_result sc_link_failure(sc_arena *arena, const sc_resolution *resolution, const char *errors);
