/* A tree on disk that outlives one command, so that a kept target reads each library once. */
#pragma once

#include "core/fs/tree.h"

typedef struct sc_tree_cache sc_tree_cache;

/* `root` is "" for this machine. It lives as long as the arena. */
sc_tree_cache *sc_tree_cache_new(sc_arena *arena, const char *root);
/* The tree for one command, valid until `visit` is released. It sees what has changed since the last one. */
sc_tree *sc_tree_cache_visit(sc_arena *visit, sc_tree_cache *cache, sc_access access);
