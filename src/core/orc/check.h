/* The ORC link of a resolution. A check links against placeholder addresses, and runs nothing. */
#pragma once

#include "core/orc/jit.h"
#include "core/report/finding.h"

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
    const sc_cause *cause; /* for SC_LINK_REFUSED */
    const sc_unit *unit;   /* that is at fault; NULL if that is not known */
    const char *problem;   /* the words of LLVM or of the loader, which may be several lines */
    const char *library;   /* that is at fault, in a load */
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

/* The symbols that the sections which a JIT keeps refer to in that way; see format/object.h. */
sc_strings sc_symbols_referenced(sc_arena *arena, sc_unit *unit, unsigned how);

/* load.c: Opens a resolution's libraries, links its objects against them, and runs their initializers. */
typedef struct sc_load_result {
    symcheck_loaded *loaded;
    sc_link_result link; /* why that is NULL */
} sc_load_result;

/* For a resolution without errors. `request` has the caller's wishes; its modules are not looked at. */
sc_load_result sc_load(sc_arena *arena, const sc_resolution *resolution, const symcheck_request *request);
