/* From a resolution to the objects and symbols of its ORC link. */
#pragma once

#include "core/orc/edit.h"
#include "core/orc/jit.h"
#include "core/orc/thread_storage.h"
#include "core/resolve/resolution.h"

#include <symcheck/symcheck.h>

/* The names that support.c uses. */
#define SC_HANDLE_SYMBOL "symcheck.handle"
#define SC_ATEXIT_SYMBOL "symcheck.cxa_atexit"
#define SC_TLS_GET_ADDR_SYMBOL "symcheck.tls_get_addr"
#define SC_TLSDESC_SYMBOL "symcheck.tlsdesc"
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

/* far_data.c: On x86-64, -fPIE code reaches a library's data by a 32-bit offset, and relies on the static
 * linker to copy the data into the program. A JIT cannot, so each such instruction moves to a thunk that uses
 * the GOT. */
void sc_reach_far_data(const sc_resolution *resolution, sc_edit *edit);

/* thread_locals.c: ORC has thread-local storage only with its runtime, which the C API cannot set up. So
 * thread-local sections become plain data, from which each thread's copy is made, and each access passes a
 * variable's index to the support object. */
typedef struct sc_tls_layout {
    sc_arena *arena;
    sc_thread_storage *storage;
    uint64_t **section_offsets; /* for each unit; NULL for one without thread-local symbols */
    sc_map offsets;             /* of the global variables */
    sc_map indices;             /* of storage->variables */
} sc_tls_layout;

/* One block holds the variables of all units. */
sc_tls_layout sc_tls_lay_out(sc_arena *arena, const sc_resolution *resolution, sc_thread_storage *storage);
void sc_tls_rewrite(sc_tls_layout *layout, size_t unit, sc_edit *edit);
