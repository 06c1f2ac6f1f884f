/* The parts that read a container image, from its source to its layers. The bytes that they take are a mapped
 * file or a part of one. Where one returns a text, that is NULL or what is wrong. */
#pragma once

#include "check/target/container.h"
#include "sources/archive/compressed.h"
#include "sources/archive/store.h"

#include <isa-l/igzip_lib.h>

/* layers.c: Lists of files laid over each other, as a container image's layers are. The result is an index in
 * memory: no tree is unpacked, so no name or link can reach this machine's files. */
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

/* source.c: Where an image comes from: a file, a directory, a pipe, or a registry or a daemon through skopeo.
 */
typedef struct sc_image_source {
    const char *path;    /* without a transport or a name */
    const char *name;    /* of one among several; may be NULL */
    const char *fetched; /* NULL, or the scratch directory that skopeo has filled */
    sc_bytes bytes;      /* no data for a directory */
} sc_image_source;

const char *sc_image_source_open(sc_arena *arena, const char *spelling, const sc_image_options *options,
                                 sc_image_source *source);

/* runtime.c: What a container runtime makes of an image's files when it starts it. */
/* The variables that enroot and Apptainer read from a root file system, as NAME=VALUE. */
sc_strings sc_variables_in_root(sc_arena *arena, const sc_layers *files);
/* Marks what the image's user may not read. Returns NULL, or why the container cannot start. */
const char *sc_restrict_to_user(sc_arena *arena, const sc_container *container);

/* digest.c: The digests by which an image names its parts: SHA-256 and SHA-512, in hexadecimal. */
/* That of "sha256:HEX", "blobs/sha256/HEX" or "HEX.tar.gz"; NULL for any other name, and for NULL. */
const char *sc_digest_in(sc_arena *arena, const char *name);
/* Whether that is the digest of the bytes; or with `unpacked`, of the bytes without their compression. */
bool sc_has_digest(sc_arena *arena, sc_bytes bytes, const char *digest, bool unpacked);

/* Gigabytes that have been read need not stay in this process's memory. */
typedef struct sc_cursor {
    sc_bytes whole;
    sc_stream *stream; /* NULL, or it takes their compression off, */
    uint8_t *buffer;   /* into this */
    size_t position, released;
} sc_cursor;
sc_cursor sc_unpacking_cursor(sc_arena *arena, sc_bytes whole);
/* Lets go of the pages before the position. */
void sc_move_cursor(sc_cursor *cursor, size_t position);
/* Empty at the end. */
sc_bytes sc_next_piece(sc_arena *arena, sc_cursor *cursor);

/* inflate.c: gzip and its checksum by ISA-L, which is three times as fast as zlib and can resume. */
typedef struct sc_gzip sc_gzip;
/* A place in a gzip file, which is its start if it is zeroed. A copy resumes there, even in another process.
 * It holds up to 64 KiB of what lies before the place, and after it. */
typedef struct sc_inflater {
    uint64_t taken, given; /* bytes of input, and of output */
    bool is_inside;        /* a member: a file may be several, one after another */
    struct inflate_state state;
} sc_inflater;

/* NULL if ISA-L is not installed. Threads may share it. */
const sc_gzip *sc_gzip_find(sc_arena *arena);
uint32_t sc_crc32(const sc_gzip *gzip, uint32_t earlier, sc_bytes bytes);
/* Sets `size` to what it has written: 0 at the end. */
const char *sc_inflate(const sc_layer *layer, sc_inflater *self, uint8_t *output, size_t *size);

/* listing.c: Lists the members of an archive, and keeps the contents of those that a check can need. */
typedef struct sc_listing {
    sc_arena *arena, *scratch; /* the first takes the entries */
    sc_layer *layer;
    /* Gives the next bytes of the present member, with zeros for a hole; or what is wrong. */
    const char *(*read)(void *source, uint8_t *data, size_t size);
    void *source;
} sc_listing;

/* `whole` is empty unless the caller has the contents already. The text completes "it ...", as those of the
 * next two do. A write that fails sets only the error of the layer's store. */
const char *sc_listing_add(const sc_listing *listing, sc_entry member, sc_bytes whole);
/* tar.c: A tar file, plain or compressed, as a layer. */
const char *sc_tar_read(sc_arena *arena, sc_layer *layer);
/* squashfs.c: A squashfs file system, as enroot saves it and as Apptainer's SIF holds it. */
const char *sc_squashfs_read(sc_arena *arena, sc_bytes bytes, sc_layers *files);
bool sc_is_squashfs_image(sc_bytes bytes);

/* outline.c: The outline of a large library in a gzip layer: its tables and constants, a summary of its
 * device code, and a place near its end from which the layer can be read on. Libraries are most of an image,
 * and checks seldom need more of one. A layer's outlines follow each other in a store. */
typedef struct sc_outline {
    uint64_t length;       /* of all of it */
    uint64_t offset, size; /* of the library, in the tar */
    uint64_t summary_size; /* 0 if its device code must be read from the library */
    sc_inflater near_end;
    /* Whether each block of the library is kept; the summary; and from the next block on, the kept ones. */
    uint8_t parts[];
} sc_outline;

/* Writes none, and returns false, unless the bytes are a library that is fit for it. */
bool sc_outline_write(sc_arena *arena, sc_store *store, sc_bytes library, uint64_t offset,
                      const sc_inflater *near_end);
/* The layer's last one that starts at or before this offset of the tar; NULL if there is none. */
const sc_outline *sc_outline_before(const sc_layer *layer, uint64_t offset);
/* For a file that has one. `shared` keeps it, and the caller has locked that. */
sc_file_outline sc_outline_open(sc_arena *shared, const sc_node *file);

/* cache.c: The outlines of each gzip layer, in a file that is named by its digest, and nothing else. A file
 * gets its name only when it is whole, so many runs may share the directory. */
typedef struct sc_layer_cache {
    const sc_gzip *gzip;
    const char *directory; /* NULL if there is none */
    uint64_t limit;
} sc_layer_cache;

/* Makes the directory. */
const char *sc_layer_cache_open(sc_arena *arena, const sc_image_options *options, sc_layer_cache *cache);
/* The layer's outlines, mapped. It is empty if they are missing, damaged or of another release, or if the
 * digest is NULL. */
sc_store *sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest);
/* For a layer that has its digest. It is no fault if this cannot be done. */
void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, sc_store *outlines);
/* Removes what was used longest ago, until the rest is within the limit. */
void sc_layer_cache_trim(sc_arena *arena, const sc_layer_cache *cache);

/* unpack.c: An image's layers, read side by side and checked against their digests. */
typedef struct sc_blob {
    const char *name;
    const char *plain_digest; /* what the configuration says of it without compression; may be NULL */
    sc_bytes bytes;
} sc_blob;

/* Lays them over `files`, the first one lowest. */
const char *sc_unpack_layers(sc_arena *arena, const sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files);
