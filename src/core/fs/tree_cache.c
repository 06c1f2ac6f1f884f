/* A tree that has grown large is replaced by an empty one, and goes away with its last visitor. So memory
 * stays flat even where visits always overlap. */
#include "core/fs/tree_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct generation {
    sc_arena arena;
    sc_tree *tree;
    const sc_tree_cache *cache;
    atomic_size_t holders; /* its visitors, and the cache while it is the current one */
} generation;

struct sc_tree_cache {
    const char *root;
    sc_access access;
    pid_t process;
    pthread_mutex_t lock; /* over `current` */
    generation *current;
};

static void let_go(void *resource)
{
    generation *held = resource;
    if (held && atomic_fetch_sub(&held->holders, 1) == 1) {
        sc_arena_release(&held->arena);
        free(held);
    }
}

static void release_cache(void *resource)
{
    sc_tree_cache *cache = resource;
    if (cache->process == getpid())
        let_go(cache->current);
}

sc_tree_cache *sc_tree_cache_new(sc_arena *arena, const char *root, sc_access access)
{
    sc_tree_cache *cache = SC_NEW(arena, sc_tree_cache);
    *cache = (sc_tree_cache){root, access, getpid(), PTHREAD_MUTEX_INITIALIZER, NULL};
    sc_defer(arena, release_cache, cache);
    return cache;
}

static void make_tree(void *context)
{
    generation *fresh = context;
    fresh->tree = sc_tree_on_disk(&fresh->arena, fresh->cache->root, fresh->cache->access);
}

/* NULL if memory runs out. */
static generation *new_generation(const sc_tree_cache *cache)
{
    generation *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->cache = cache;
    fresh->holders = 1;
    if (!sc_guard(&fresh->arena, make_tree, fresh))
        return fresh;
    let_go(fresh);
    return NULL;
}

sc_tree *sc_tree_cache_visit(sc_arena *visit, sc_tree_cache *cache)
{
    /* In a forked child, a thread that no longer exists may hold the cache's locks. */
    if (cache->process != getpid())
        return sc_tree_on_disk(visit, cache->root, cache->access);

    pthread_mutex_lock(&cache->lock);
    generation *retired = NULL;
    if (!cache->current || sc_tree_is_large(cache->current->tree)) {
        retired = cache->current;
        cache->current = new_generation(cache);
    }
    generation *held = cache->current;
    if (held)
        held->holders++;
    pthread_mutex_unlock(&cache->lock);
    let_go(retired);
    if (!held)
        sc_fail(visit, sc_out_of_memory);
    sc_defer(visit, let_go, held);
    sc_tree_begin_visit(held->tree);
    return held->tree;
}
