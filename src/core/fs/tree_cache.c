/* A tree that has grown large is replaced by an empty one, and goes away with its last visitor. So memory
 * stays flat even where visits always overlap. */

#include "core/fs/tree_kind.h"

#include <stdlib.h>

enum { MOST_KEPT_FILES = 512, MOST_KEPT_PATHS = 16384 };

typedef struct generation {
    sc_arena arena;
    sc_tree *tree;
    atomic_size_t holders; /* its visitors, and the cache while it is the current one */
} generation;

struct sc_tree_cache {
    const char *root;
    pid_t process;
    sc_arena shared;        /* for its lock */
    generation *current[2]; /* by sc_access */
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
    for (size_t i = 0; i < SC_COUNT(cache->current) && cache->process == getpid(); i++)
        let_go(cache->current[i]);
}

sc_tree_cache *sc_tree_cache_new(sc_arena *arena, const char *root)
{
    sc_tree_cache *cache = SC_CLONE(arena, sc_tree_cache, root, getpid());
    sc_share(arena, &cache->shared);
    sc_defer(arena, release_cache, cache);
    return cache;
}

static bool is_worth_keeping(sc_arena *arena, sc_tree *tree)
{
    if (!tree)
        return false;
    sc_lock(arena, &tree->arena);
    bool is_small = tree->files.count <= MOST_KEPT_FILES && tree->paths.count <= MOST_KEPT_PATHS;
    sc_unlock(&tree->arena);
    return is_small;
}

sc_tree *sc_tree_cache_visit(sc_arena *visit, sc_tree_cache *cache, sc_access access)
{
    /* In a forked child, a thread that no longer exists may hold the cache's locks. */
    if (cache->process != getpid())
        return sc_tree_on_disk(visit, cache->root, access);
    sc_arena *shared = sc_lock(visit, &cache->shared);
    generation *held = cache->current[access];
    if (!held || !is_worth_keeping(shared, held->tree)) {
        let_go(held);
        cache->current[access] = held = calloc(1, sizeof *held);
        if (!held)
            sc_fail(shared, sc_out_of_memory);
        *held = (generation){.arena.outer = shared, .holders = 1};
        held->tree = sc_tree_on_disk(&held->arena, cache->root, access);
    }
    held->holders++;
    sc_unlock(shared);
    sc_defer(visit, let_go, held);
    held->tree->visit++;
    return held->tree;
}
