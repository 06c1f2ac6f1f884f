/* ORC has thread-local storage only with its runtime, which the C API cannot set up. So the objects of a link
 * are changed to do without: their thread-local sections become plain data, from which each thread's copy is
 * made, and each access passes a variable's index to the support object. */
#pragma once

#include "core/orc/edit.h"
#include "core/orc/thread_storage.h"
#include "core/resolve/resolution.h"

/* The names that support.c defines. */
#define SC_TLS_GET_ADDR_SYMBOL "symcheck.tls_get_addr"
#define SC_TLSDESC_SYMBOL "symcheck.tlsdesc"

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
