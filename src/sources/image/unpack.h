/* An image's layers, read side by side and checked against their digests. */
#pragma once

#include "sources/image/cache.h"
#include "sources/image/layers.h"

typedef struct sc_blob {
    const char *name;
    const char *plain_digest; /* what the configuration says of it without compression; may be NULL */
    sc_layer layer;           /* which has its bytes */
} sc_blob;

/* Lays them over `files`, the first one lowest. Returns NULL, or what is wrong. */
const char *sc_unpack_layers(sc_arena *arena, sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files);
