/* Memory and other resources that are released together.
 *
 * Allocation never returns NULL: it unwinds to the innermost sc_guard of the arena. Anything that is held
 * across an allocation must therefore be registered with sc_defer. */
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A zeroed arena is empty and ready. */
typedef struct sc_arena {
    struct sc_block *blocks;
    struct sc_cleanup *cleanups;
    char *next;
    size_t left, block_size;
    jmp_buf *landing;
    const char *failure;
    const atomic_bool *interrupt; /* may be NULL; scratch arenas and workers inherit it */
    struct sc_arena *outer;       /* where an unwind goes on, if this one has no guard */
    bool is_shared;
    pthread_mutex_t lock;
} sc_arena;

extern const char sc_out_of_memory[], sc_interrupted[];

/* Runs work(context). Returns NULL, or the static reason that sc_fail was given. */
const char *sc_guard(sc_arena *arena, void (*work)(void *), void *context);
_Noreturn void sc_fail(sc_arena *arena, const char *static_reason);
/* Unwinds if the errno value says that the process ran out of something, which is no fact about a file. */
void sc_fail_if_exhausted(sc_arena *arena, int error);
/* For a library that ends the process when a small allocation fails: unwinds unless there is room now. */
void sc_fail_unless_room(sc_arena *arena);
/* Unwinds if the caller has asked to stop. Whatever waits or takes long calls it. */
void sc_fail_if_interrupted(sc_arena *arena);

__attribute__((returns_nonnull)) void *sc_alloc(sc_arena *arena, size_t count, size_t size);
void *sc_copy(sc_arena *arena, const void *data, size_t size);
void sc_defer(sc_arena *arena, void (*release)(void *), void *resource);
/* It is empty and ready again. */
void sc_arena_release(sc_arena *arena);

/* An arena for what is not to be kept. The caller releases it; else an unwind or `arena` does. */
sc_arena *sc_scratch(sc_arena *arena);
/* Makes a zeroed arena one that threads take turns at. It is released with its owner. */
void sc_share(sc_arena *owner, sc_arena *shared);
/* Returns `shared`, which alone may be used until it is unlocked. An unwind unlocks it, and goes on in
 * `arena`. */
sc_arena *sc_lock(sc_arena *arena, sc_arena *shared);
void sc_unlock(sc_arena *shared);

#define SC_NEW(arena, type) ((type *)sc_alloc(arena, 1, sizeof(type)))
#define SC_CLONE(arena, type, ...) ((type *)sc_copy(arena, &(type){__VA_ARGS__}, sizeof(type)))
#define SC_COPY(arena, variable) ((__typeof__(variable) *)sc_copy(arena, &(variable), sizeof(variable)))
#define SC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A growing array in an arena. Growth moves the items, so pointers into it do not survive a push. */
#define SC_VEC(type)                                                                                         \
    struct {                                                                                                 \
        __typeof__(type) *at;                                                                                \
        size_t count, capacity;                                                                              \
    }
/* `vec` is evaluated once, so the loop is over the items that it had then. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define SC_EACH(item, vec)                                                                                   \
    for (bool item##_once = true; item##_once; item##_once = false)                                          \
        for (__auto_type item##_all = (vec); item##_once; item##_once = false)                               \
            for (__typeof__(&*item##_all.at) item = item##_all.at;                                           \
                 item && item < item##_all.at + item##_all.count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
/* A C array as a list, for SC_EACH. */
#define SC_ALL(array) ((SC_VEC((array)[0])){array, SC_COUNT(array)})
#define SC_PUSH(arena, vec, ...)                                                                             \
    do {                                                                                                     \
        __typeof__(*(vec).at) pushed_ = __VA_ARGS__;                                                         \
        if ((vec).count == (vec).capacity)                                                                   \
            (vec).at = (__typeof__((vec).at))sc_grow(arena, (const void *)(vec).at, &(vec).capacity,         \
                                                     sizeof pushed_);                                        \
        (vec).at[(vec).count++] = pushed_;                                                                   \
    } while (0)
#define SC_APPEND(arena, vec, more)                                                                          \
    SC_EACH (appended_, more)                                                                                \
    SC_PUSH(arena, vec, *appended_)
#define SC_LAST(vec) ((vec).at[(vec).count - 1])
#define SC_SORT(vec, compare) sc_sort_items((void *)(vec).at, (vec).count, sizeof *(vec).at, compare)
/* For a list of pointers. */
#define SC_HOLDS(vec, pointer) sc_holds_pointer((const void *const *)(vec).at, (vec).count, pointer)

void sc_sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
bool sc_holds_pointer(const void *const *items, size_t count, const void *pointer);
__attribute__((returns_nonnull)) void *sc_grow(sc_arena *arena, const void *items, size_t *capacity,
                                               size_t item_size);
