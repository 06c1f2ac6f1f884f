/* Each thread's copy of the thread-local variables of one load. */
#pragma once

#include "core/base/arena.h"

#include <pthread.h>

typedef struct sc_tls_variable {
    uint64_t offset;  /* in a thread's block; for a library's variable, from its address */
    const char *name; /* NULL unless a library defines it */
    void *library;    /* the handle to ask for it */
} sc_tls_variable;

/* The initial values of one section. */
typedef struct sc_tls_image {
    uint64_t offset, size;
    size_t wanted; /* its index among the plan's wanted symbols */
    const void *address;
} sc_tls_image;

typedef struct sc_thread_storage {
    uint64_t size, alignment;
    SC_VEC(sc_tls_variable) variables; /* the code names them by index */
    SC_VEC(sc_tls_image) images;
    pthread_key_t key;
} sc_thread_storage;

/* Returns 0 or an errno value. The storage is usable as long as the arena lives. */
int sc_thread_storage_start(sc_arena *arena, sc_thread_storage *storage);
/* What the loaded code calls. NULL if memory runs out. */
void *sc_thread_storage_address(const sc_thread_storage *storage, size_t variable);
