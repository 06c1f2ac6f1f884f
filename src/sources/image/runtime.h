/* What a container runtime makes of an image's files when it starts it. */
#pragma once

#include "sources/image/layers.h"

typedef struct sc_start {
    const char *program;          /* may be NULL */
    const char *directory, *path; /* the working directory, and PATH */
} sc_start;

/* The variables that enroot and Apptainer read from a root file system, as NAME=VALUE. */
sc_strings sc_variables_in_root(sc_arena *arena, const sc_layers *files);
/* Marks what the user may not read. `user` is the image's USER[:GROUP], or NULL. A scan still enters a closed
 * directory if one of the paths in `used` leads into it. Returns NULL, or why the container cannot start. */
const char *sc_restrict_to_user(sc_arena *arena, sc_layers *files, const char *user, sc_strings used,
                                const sc_start *start);
