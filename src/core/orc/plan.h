/* From a resolution to the objects and symbols of its ORC link. */
#pragma once

#include "core/orc/jit.h"
#include "core/orc/thread_storage.h"
#include "core/resolve/resolution.h"

#include <symcheck/symcheck.h>

/* The names that support.c uses. */
#define SC_HANDLE_SYMBOL "symcheck.handle"
#define SC_ATEXIT_SYMBOL "symcheck.cxa_atexit"
#define SC_STORAGE_SYMBOL "symcheck.thread_storage"
#define SC_STORAGE_ADDRESS_SYMBOL "symcheck.thread_storage_address"

typedef struct sc_hook {
    symcheck_hook shown;
    size_t wanted, unit; /* its indices among the plan's wanted symbols, and the resolution's units */
} sc_hook;

typedef enum { SC_FOR_CHECK, SC_FOR_LOAD, SC_FOR_GUARD } sc_purpose;

typedef struct sc_plan {
    sc_purpose purpose;
    const char *prefix;          /* of the names that it adds */
    sc_jit_plan jit;             /* the given symbols have no addresses yet */
    SC_VEC(sc_binding) bindings; /* beside them */
    SC_VEC(sc_hook) hooks;       /* in the order in which a static linker lays them out */
    sc_thread_storage *storage;
    bool has_support; /* then its handle is the last of the wanted symbols */
} sc_plan;

/* What LLVM is told that the unit of that index is called. */
const char *sc_plan_object_name(sc_arena *arena, size_t index);
sc_plan sc_plan_link(sc_arena *arena, const sc_resolution *resolution, sc_purpose purpose);
