/* The outlines of each gzip layer, in a file that is named by its digest. A file gets its name only when it
 * is whole, so many runs may share the directory. */
#pragma once

#include "sources/image/store.h"

typedef struct sc_layer_cache {
    const char *directory; /* NULL if there is none */
    uint64_t limit;
    const sc_gzip *gzip;
} sc_layer_cache;

/* Makes the directory. Each text is a variable's value, or NULL. Returns NULL, or what is wrong. */
const char *sc_layer_cache_open(sc_arena *arena, const char *cache_home, const char *home,
                                const char *gigabytes, sc_layer_cache *cache);
/* Opens and maps them. NULL if the file is missing, damaged or of another release. */
sc_store *sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest,
                             sc_bytes *outlines);
/* For a layer that has its digest. It is no fault if this cannot be done. */
void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, const char *digest, sc_bytes outlines,
                        const sc_store *store);
/* Removes what was used longest ago, until the rest is within the limit. */
void sc_layer_cache_trim(sc_arena *arena, const sc_layer_cache *cache);
