/* Lists of files laid over each other, as a container image's layers are. The result is an index in memory:
 * no tree is unpacked, so no name or link can reach this machine's files. */
#pragma once

#include "core/base/map.h"
#include "sources/archive/compressed.h"
#include "sources/archive/store.h"

typedef struct sc_layer {
    sc_bytes bytes;                   /* a mapped file or a part of one */
    const struct sc_gzip *gzip;       /* may be NULL */
    sc_store *outlines;               /* NULL if it is to have none; they are made unless they are mapped */
    bool keeps_archives;              /* for one that holds an image's layers */
    SC_VEC(const sc_entry *) entries; /* their paths are from the root, and normalized */
    sc_store *store;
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
/* The same, but a link at its end is not followed. This and the next give NULL if there is none. */
const sc_node *sc_node_itself(sc_arena *arena, const sc_layers *layers, const char *path);
sc_node *sc_node_child(const sc_node *directory, const char *name);
sc_strings sc_node_names(sc_arena *arena, const sc_node *directory);
/* No data unless it is a file. Empty for one that was left out, or has an outline. */
sc_bytes sc_node_bytes(const sc_node *node);
