/* What is kept of an archive's members, which would not fit in memory, in one file without a name. */
#pragma once

#include "core/os/file.h"

typedef struct sc_store {
    int descriptor; /* -1 until something is written, which makes a file in TMPDIR */
    uint64_t size;
    int error;           /* the errno value of the first step that failed */
    sc_bytes bytes;      /* once it is mapped */
    const char *name;    /* NULL, or the one that it is to get in a cache */
    bool may_use_memory; /* where TMPDIR cannot be written, as in a read-only container */
} sc_store;

/* The file is closed with the arena. */
sc_store *sc_store_new(sc_arena *arena);
void sc_store_close(void *store);
void sc_store_append(sc_arena *arena, sc_store *store, sc_bytes bytes);
/* Moves its end up to a multiple of `unit`, and returns that. It must grow again before it is mapped. */
uint64_t sc_store_align(sc_store *store, size_t unit);
/* Returns NULL, or why it has failed; the text completes "it ...". */
const char *sc_store_map(sc_arena *arena, sc_store *store);
