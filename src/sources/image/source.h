/* Where an image comes from: a file, a directory, a pipe, or a registry or a daemon through skopeo. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/text.h"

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
