#include "core/base/arena.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* One block for each allocation lets AddressSanitizer see its bounds. */
#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
enum { FIRST_BLOCK = 0, LARGEST_BLOCK = 0, GRAIN = 1 };
#else
/* A scan has an arena for each file, so they start small. */
enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 16384, GRAIN = alignof(max_align_t) };
#endif

struct sc_block {
    struct sc_block *next;
    alignas(max_align_t) char data[];
};

struct sc_cleanup {
    struct sc_cleanup *next;
    void (*release)(void *);
    void *resource;
};

const char sc_out_of_memory[] = "out of memory", sc_interrupted[] = "it was interrupted";

const char *sc_guard(sc_arena *arena, void (*work)(void *), void *context)
{
    jmp_buf here;
    jmp_buf *outer = arena->landing;
    arena->landing = &here;
    if (setjmp(here)) {
        arena->landing = outer;
        return arena->failure;
    }
    work(context);
    arena->landing = outer;
    return NULL;
}

void sc_fail(sc_arena *arena, const char *static_reason)
{
    while (!arena->landing) {
        sc_arena *outer = arena->outer;
        if (arena->is_shared)
            sc_unlock(arena);
        else
            sc_arena_release(arena);
        arena = outer;
    }
    arena->failure = static_reason;
    longjmp(*arena->landing, 1);
}

void sc_fail_if_exhausted(sc_arena *arena, int error)
{
    if (error == ENOMEM)
        sc_fail(arena, sc_out_of_memory);
    if (error == EMFILE || error == ENFILE)
        sc_fail(arena, "out of file descriptors");
}

void sc_fail_unless_room(sc_arena *arena)
{
    enum { ROOM = 96 << 10 };
    void *volatile room = malloc(ROOM);
    if (!room)
        sc_fail(arena, sc_out_of_memory);
    free(room);
}

void sc_fail_if_interrupted(sc_arena *arena)
{
    if (arena->interrupt && atomic_load(arena->interrupt))
        sc_fail(arena, sc_interrupted);
}

static void *try_alloc(sc_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4)
        return NULL;
    total = total ? (total + GRAIN - 1) / GRAIN * GRAIN : GRAIN;
    if (total > arena->left) {
        size_t block_size = arena->block_size ? SC_MIN(2 * arena->block_size, LARGEST_BLOCK) : FIRST_BLOCK;
        bool own_block = total > block_size / 2;
        struct sc_block *block = calloc(1, sizeof *block + (own_block ? total : block_size));
        if (!block)
            return NULL;
        /* A large block is filled at once or probed at random, and either is slow with small pages. */
        if (total >= 2 * HUGE_PAGE)
            (void)madvise((char *)block + -(uintptr_t)block % HUGE_PAGE, total - HUGE_PAGE, MADV_HUGEPAGE);
        block->next = arena->blocks;
        arena->blocks = block;
        if (own_block)
            return block->data;
        arena->next = block->data;
        arena->left = arena->block_size = block_size;
    }
    char *memory = arena->next;
    arena->next += total;
    arena->left -= total;
    return memory;
}

void *sc_alloc(sc_arena *arena, size_t count, size_t size)
{
    void *memory = try_alloc(arena, count, size);
    if (!memory)
        sc_fail(arena, sc_out_of_memory);
    return memory;
}

void *sc_copy(sc_arena *arena, const void *data, size_t size)
{
    void *copy = sc_alloc(arena, size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

void *sc_grow(sc_arena *arena, const void *items, size_t *capacity, size_t item_size)
{
    size_t larger = *capacity ? *capacity * 2 : 4;
    void *moved = sc_alloc(arena, larger, item_size);
    if (items)
        memcpy(moved, items, *capacity * item_size);
    *capacity = larger;
    return moved;
}

void sc_sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

bool sc_holds_pointer(const void *const *items, size_t count, const void *pointer)
{
    for (size_t i = 0; i < count; i++)
        if (items[i] == pointer)
            return true;
    return false;
}

void sc_defer(sc_arena *arena, void (*release)(void *), void *resource)
{
    struct sc_cleanup *cleanup = try_alloc(arena, 1, sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        sc_fail(arena, sc_out_of_memory);
    }
    *cleanup = (struct sc_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

void sc_arena_release(sc_arena *arena)
{
    for (struct sc_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    while (arena->blocks) {
        struct sc_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->cleanups = NULL;
    arena->left = arena->block_size = 0;
}

static void release_arena(void *arena)
{
    sc_arena_release(arena);
}

sc_arena *sc_scratch(sc_arena *arena)
{
    sc_fail_if_interrupted(arena);
    sc_arena *scratch = SC_CLONE(arena, sc_arena, .interrupt = arena->interrupt, .outer = arena);
    sc_defer(arena, release_arena, scratch);
    return scratch;
}

void sc_share(sc_arena *owner, sc_arena *shared)
{
    *shared = (sc_arena){.is_shared = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    sc_defer(owner, release_arena, shared);
}

sc_arena *sc_lock(sc_arena *arena, sc_arena *shared)
{
    pthread_mutex_lock(&shared->lock);
    shared->outer = arena;
    return shared;
}

void sc_unlock(sc_arena *shared)
{
    pthread_mutex_unlock(&shared->lock);
}
