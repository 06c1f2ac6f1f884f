/* A tree as it would be after an install: some files are gone, and a directory on disk lies over the rest. */
#pragma once

#include "core/base/map.h"
#include "core/fs/tree.h"

typedef struct sc_overlay {
    sc_tree *lower, *disk;
    const char *top;   /* the directory of `lower` that is covered */
    const char *upper; /* by this one of `disk` */
    sc_map gone;       /* absolute paths of `lower`: files, or directories with the files directly in them */
} sc_overlay;

sc_tree *sc_tree_overlaid(sc_arena *arena, sc_overlay overlay);
