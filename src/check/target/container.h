/* A container image: a docker-archive, an OCI layout or what `skopeo copy` writes to dir:, as a tar file or a
 * directory; or a root file system, as a tar file, squashfs or SIF. */
#pragma once

#include "core/format/machine.h"
#include "core/fs/tree.h"

typedef struct sc_container {
    const char *path; /* its real one */
    struct sc_layers *files;
    sc_strings environment;               /* NAME=VALUE */
    const char *working_directory, *user; /* each may be NULL */
    sc_strings command;                   /* Entrypoint, and then Cmd */
    sc_machine machine;                   /* 0 if only its files can tell */
    const char *cannot_start;             /* NULL, or why its user cannot run its command */
    bool lacks_variables;                 /* it is a root file system that records none */
} sc_container;

/* 0 for a platform whose loader is not modelled. */
sc_machine sc_machine_of_platform(const char *platform);
/* Whether it is an image's layout, and not a root file system. */
bool sc_is_image_directory(sc_arena *arena, const char *path);

/* sources/image supplies the rest. */

/* By its first bytes or the files in it. It may yet turn out to be damaged. As for skopeo, the path may end
 * in :NAME, which chooses among several images. */
bool sc_is_container(sc_arena *arena, const char *spelling);
typedef struct sc_image_options {
    const char *platform;                            /* NULL, or such as "linux/arm64" */
    sc_strings environment;                          /* for skopeo */
    const char *cache_home, *home, *cache_gigabytes; /* XDG_CACHE_HOME, HOME and SYMCHECK_CACHE_GB, or NULL */
} sc_image_options;

/* Returns NULL, or what is wrong with the image. The container lives as long as the arena. */
const char *sc_container_read(sc_arena *arena, const char *spelling, const sc_image_options *options,
                              sc_container *container);
/* The container must outlive it. */
sc_tree *sc_tree_of_container(sc_arena *arena, const sc_container *container);
