/* The contents that are kept of a layer, in one file without a name. */
#pragma once

#include "sources/image/inflate.h"

typedef struct sc_store {
    const char *directory; /* in which it can be given a name later; NULL for TMPDIR */
    int descriptor;        /* of a file without a name; -1 until something is written */
    uint64_t size;
    int error; /* the errno value of the first step that failed */
} sc_store;

/* The file is closed with the arena. */
sc_store *sc_store_new(sc_arena *arena, const char *directory);
void sc_store_close(sc_store *store);
void sc_store_append(sc_arena *arena, sc_store *store, sc_bytes bytes);
/* Moves its end up to a multiple of `unit`, and returns that. Something must be appended before it is mapped.
 */
uint64_t sc_store_align(sc_store *store, size_t unit);
/* Returns NULL, or why it has failed; the text completes "it ...". */
const char *sc_store_map(sc_arena *arena, sc_store *store, sc_bytes *bytes);

/* Gigabytes that have been read need not stay in this process's memory. `whole` is a mapped file or a part of
 * one; `released` is how much of it was let go before. */
void sc_release_pages(sc_bytes whole, size_t *released, size_t position);
/* Calls `take` with one piece after another, and keeps none in memory. */
void sc_read_through(sc_arena *arena, sc_bytes whole, void (*take)(void *context, sc_bytes piece),
                     void *context);
