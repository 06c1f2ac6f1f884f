/* A tar file, plain or with gzip, zstd, xz or bzip2, as a layer. */
#pragma once

#include "sources/image/digest.h"
#include "sources/image/listing.h"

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
