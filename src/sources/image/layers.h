/* Lists of files laid over each other, as a container image's layers are. The result is an index in memory:
 * no tree is unpacked, so no name or link can reach this machine's files. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/map.h"

#include <sys/stat.h>

enum {
    SC_HARD_LINK = 1,
    SC_IN_PLACE = 2,  /* its contents lie in the layer's own bytes, and not in the store */
    SC_LEFT_OUT = 4,  /* no check can need its contents, so they were not kept */
    SC_OUTLINED = 16, /* it has an outline, and its offset is that in the tar */
    SC_PLAIN_DATA = 8 /* neither its name nor its first bytes are those of native code */
};

/* A member of a layer. */
typedef struct sc_entry {
    uint64_t offset, size; /* of a file's contents */
    uint32_t user, group;
    uint16_t mode;
    uint16_t traits;
    char path[]; /* from the root, normalized; the target of a link follows it */
} sc_entry;

typedef struct sc_layer {
    SC_VEC(const sc_entry *) entries;
    sc_bytes bytes, store, outlines;
    struct sc_store *outline_store; /* it stays open */
    const struct sc_gzip *gzip;
} sc_layer;

typedef struct sc_node {
    mode_t type;     /* S_IFREG and the like */
    unsigned number; /* of the last layer that named it, or something below it */
    bool is_denied;  /* to the image's user */
    bool is_skipped; /* and of no concern to a scan */
    sc_map *children;
    const sc_entry *entry; /* NULL for a directory that no layer lists */
    const sc_layer *layer;
} sc_node;

typedef struct sc_layers {
    sc_arena *arena;
    sc_node root;
    unsigned count;
    const char *user; /* NULL for root */
} sc_layers;

/* The layer must outlive them. Returns NULL, or what is wrong; the text completes "it ...". */
const char *sc_layers_add(sc_layers *layers, const sc_layer *layer);

typedef struct sc_node_path {
    sc_node *node; /* NULL if there is none, */
    int error;     /* for this reason */
    const char *real_path;
} sc_node_path;

/* Follows links as a process inside the container would. */
sc_node_path sc_layers_find(sc_arena *arena, const sc_layers *layers, const char *path);
/* NULL if there is none. */
sc_node *sc_node_child(const sc_node *directory, const char *name);
sc_strings sc_node_names(sc_arena *arena, const sc_node *directory);
const char *sc_entry_target(const sc_entry *entry);
/* Empty for a file that was left out, or has an outline. */
sc_bytes sc_node_bytes(const sc_node *node);
