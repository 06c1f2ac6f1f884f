/* A saved container image: a docker-archive or an OCI layout, as a tar file or a directory. */
#pragma once

#include "fs/layers.h"

typedef struct sc_container {
    const char *path; /* its real one */
    sc_layers files;
    sc_strings environment; /* NAME=VALUE */
    const char *working_directory;
} sc_container;

/* By its first bytes or the files in it. It may yet turn out to be damaged. */
bool sc_is_container(sc_arena *arena, const char *path);
/* Returns NULL, or what is wrong with the image. The container lives as long as the arena. */
const char *sc_container_read(sc_arena *arena, const char *path, sc_container *container);
