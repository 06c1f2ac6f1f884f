/* The outline of a large library in a gzip layer: its tables and constants, a summary of its device code, and
 * a place near its end from which the layer can be read on. Libraries are most of an image, and checks seldom
 * need more of one. Outlines are all that the cache holds; every other file is read from the layer each time.
 */
#pragma once

#include "sources/image/layers.h"
#include "sources/image/store.h"

/* The blocks of an outline are mapped, so none is smaller than a page. A library is in memory while its
 * outline is made. */
enum { SC_OUTLINE_BLOCK = 1 << 16, SC_SMALLEST_OUTLINED = 4 << 20, SC_LARGEST_OUTLINED = 1 << 30 };

/* A layer's outlines follow each other in a store. */
typedef struct sc_outline {
    uint64_t length;       /* of all of it */
    uint64_t offset, size; /* of the library, in the tar */
    uint64_t summary_size; /* 0 if its device code must be read from the library */
    sc_inflater near_end;
    /* For each block of the library, whether it is kept; the summary; and from the next block on, the kept
     * ones. */
    uint8_t parts[];
} sc_outline;

/* Writes none, and returns false, unless the bytes are a library that is fit for it. */
bool sc_outline_write(sc_arena *arena, sc_store *store, sc_bytes library, uint64_t offset,
                      const sc_inflater *near_end);
/* The layer's last one that starts at or before this offset of the tar; NULL if there is none. */
const sc_outline *sc_outline_before(const sc_layer *layer, uint64_t offset);
sc_bytes sc_outline_summary(const sc_outline *outline);
/* The library, with zeros for what is not kept. */
sc_bytes sc_outline_map(sc_arena *arena, const sc_layer *layer, const sc_outline *outline);
/* All of the library, from the layer. */
sc_bytes sc_outline_read_whole(sc_arena *arena, const sc_layer *layer, const sc_outline *outline);
