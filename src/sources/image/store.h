/* The contents that are kept of a layer: one file, written from start to end on another core while the caller
 * unpacks what comes next. */
#pragma once

#include "sources/image/inflate.h"

typedef struct sc_store {
    const char *directory; /* in which it can be given a name later; NULL for TMPDIR */
    int descriptor;        /* of a file without a name; -1 until something is written */
    uint64_t size;
    int error; /* the errno value of the first step that failed */
} sc_store;
typedef struct sc_store_writer sc_store_writer;

/* The file is closed with the arena. */
sc_store *sc_store_new(sc_arena *arena, const char *directory);
void sc_store_close(sc_store *store);
sc_store_writer *sc_store_writer_new(sc_arena *arena, sc_store *store);
/* Room for the next bytes, which the caller must fill: at most `size`, which is set to how many. NULL if the
 * store has failed. */
uint8_t *sc_store_extend(sc_store_writer *writer, size_t *size);
void sc_store_append(sc_store_writer *writer, sc_bytes bytes);
/* Fills the store up to a multiple of `unit`, and returns that offset. */
uint64_t sc_store_align(sc_store_writer *writer, size_t unit);
/* After this, all is in the file. */
void sc_store_finish(sc_store_writer *writer);
/* Takes back what a finished store holds from the offset on. Its room is used again. */
void sc_store_rewind(sc_store *store, uint64_t offset);
/* Returns NULL, or why it has failed; the text completes "it ...". */
const char *sc_store_map(sc_arena *arena, sc_store *store, sc_bytes *bytes);

/* Gigabytes that have been read need not stay in this process's memory. `whole` is a mapped file or a part of
 * one; `released` is how much of it was let go before. */
void sc_release_pages(sc_bytes whole, size_t *released, size_t position);
/* Calls `take` with one piece after another, and keeps none in memory. */
void sc_read_through(sc_arena *arena, sc_bytes whole, void (*take)(void *context, sc_bytes piece),
                     void *context);
