/* The parts that read a container image, from its source to its layers. */
#pragma once

#include "sources/image/layers.h"
#include "sources/image/store.h"

/* digest.c: The digests by which an image names its parts: SHA-256 and SHA-512, in hexadecimal. */
typedef struct sc_digester sc_digester;

/* That of "sha256:HEX", "blobs/sha256/HEX" or "HEX.tar.gz"; NULL for any other name, and for NULL. */
const char *sc_digest_in(sc_arena *arena, const char *name);
/* Its algorithm is that of the digest that is expected. */
sc_digester *sc_digester_new(sc_arena *arena, const char *expected);
void sc_digester_add(void *digester, sc_bytes bytes);
const char *sc_digester_end(sc_arena *arena, sc_digester *digester);
/* For a mapped file or a part of one. */
const char *sc_digest_of(sc_arena *arena, sc_bytes bytes, const char *expected);

/* listing.c: Lists the members of an archive, and keeps the contents of those that a check can need. */
typedef struct sc_listing {
    sc_arena *arena; /* takes the entries */
    sc_layer *layer;
    sc_store *store;
    bool keeps_archives; /* for one that holds an image's layers */
    /* Gives the next bytes of the present member, with zeros for a hole. False if it cannot. */
    bool (*read)(void *source, uint8_t *data, size_t size);
    void *source;
    bool is_unreadable;
} sc_listing;

/* `member` has all but its texts. Returns NULL, or what is wrong; the text completes "it ...". After a member
 * that cannot be read, `is_unreadable` is set, and after a write that failed, the store's error. */
const char *sc_listing_add(sc_listing *listing, const sc_entry *member, const char *name, const char *target);

/* tar.c: A tar file, plain or with gzip, zstd, xz or bzip2, as a layer. */
typedef struct sc_tar_job {
    sc_layer *layer; /* its bytes are a mapped file or a part of one */
    sc_store *store;
    const sc_gzip *gzip;   /* may be NULL */
    sc_digester *digester; /* NULL, or takes the tar without its compression */
    bool keeps_archives;
    sc_store *new_outlines; /* NULL if none are to be made, as for a layer that has them */
} sc_tar_job;

/* Returns NULL, or what is wrong; the text completes "it ...". */
const char *sc_tar_read(sc_arena *arena, const sc_tar_job *job);

/* squashfs.c: A squashfs file system, as enroot saves it and as Apptainer's SIF holds it, read by
 * libsquashfs. */
bool sc_is_squashfs_image(sc_bytes bytes);
/* The bytes are a mapped file. Returns NULL, or what is wrong; the text completes "it ...". */
const char *sc_squashfs_read(sc_arena *arena, sc_bytes bytes, sc_layers *files);

/* cache.c: The outlines of each gzip layer, in a file that is named by its digest. A file gets its name only
 * when it is whole, so many runs may share the directory. */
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
                        sc_store *store);
/* Removes what was used longest ago, until the rest is within the limit. */
void sc_layer_cache_trim(sc_arena *arena, const sc_layer_cache *cache);

/* unpack.c: An image's layers, read side by side and checked against their digests. */
typedef struct sc_blob {
    const char *name;
    const char *plain_digest; /* what the configuration says of it without compression; may be NULL */
    sc_layer layer;           /* which has its bytes */
} sc_blob;

/* Lays them over `files`, the first one lowest. Returns NULL, or what is wrong. */
const char *sc_unpack_layers(sc_arena *arena, sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files);

/* source.c: Where an image comes from: a file, a directory, a pipe, or a registry or a daemon through skopeo.
 */
typedef struct sc_image_source {
    const char *path;    /* without a transport or a name */
    const char *name;    /* of one among several; may be NULL */
    const char *fetched; /* NULL, or the scratch directory that skopeo has filled */
    sc_bytes bytes;      /* no data for a directory */
} sc_image_source;

/* Whether it is an image by its spelling alone, and so cannot be looked at first. */
bool sc_is_remote_or_piped(const char *spelling);
sc_image_source sc_image_source_named(sc_arena *arena, const char *spelling);
/* `environment` is for skopeo, as NAME=VALUE. Returns NULL, or what is wrong. */
const char *sc_image_source_open(sc_arena *arena, const char *spelling, const char *platform,
                                 sc_strings environment, sc_image_source *source);
/* For a format that is not read: its name and what to do. NULL for any other. */
const char *sc_other_format(sc_arena *arena, sc_bytes bytes, const char *path);
