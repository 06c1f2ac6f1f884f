/* Lists the members of an archive, and keeps the contents of those that a check can need. */
#pragma once

#include "sources/image/layers.h"
#include "sources/image/store.h"

typedef struct sc_listing {
    sc_arena *arena; /* takes the entries */
    sc_layer *layer;
    sc_store_writer *writer;
    bool keeps_archives; /* for one that holds an image's layers */
    /* Gives the next bytes of the present member, with zeros for a hole. False if it cannot. */
    bool (*read)(void *source, uint8_t *data, size_t size);
    void *source;
    bool is_unreadable;
} sc_listing;

/* `member` has all but its texts. Returns NULL, or what is wrong; the text completes "it ...". After a member
 * that cannot be read, `is_unreadable` is set, and after a write that failed, the store's error. */
const char *sc_listing_add(sc_listing *listing, const sc_entry *member, const char *name, const char *target);
