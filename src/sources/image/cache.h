/* What was learnt of each layer, by its digest: NAME.index has its entries, and NAME.store the contents that
 * were kept. A file gets its name only when it is whole, so many runs may share the directory. */
#pragma once

#include "sources/image/layers.h"
#include "sources/image/store.h"

typedef struct sc_layer_cache {
    const char *directory; /* NULL if there is none */
    uint64_t limit;
    const sc_gzip *gzip;
} sc_layer_cache;

/* Makes the directory. Each text is a variable's value, or NULL. Returns NULL, or what is wrong. */
const char *sc_layer_cache_open(sc_arena *arena, const char *cache_home, const char *home,
                                const char *gigabytes, sc_layer_cache *cache);
/* Fills in a layer that has only its bytes. False if its entry is missing, damaged or of another release. */
bool sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest, sc_layer *layer);
/* For a layer that has its digest. It is no fault if this cannot be done. */
void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, const char *digest,
                        const sc_layer *layer, const sc_store *store);
/* Removes what was used longest ago, until the rest is within the limit. */
void sc_layer_cache_trim(sc_arena *arena, const sc_layer_cache *cache);
