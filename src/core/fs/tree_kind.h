/* What a kind of tree must supply: a disk, what was put into memory, one tree over another, or an image. */
#pragma once

#include "core/fs/tree.h"

typedef struct sc_tree_kind {
    const sc_file *(*open)(sc_arena *arena, sc_tree *tree, const char *path);
    /* Without reading it: SC_MISSING, SC_DIRECTORY, or SC_UNRECORDED for any other file. */
    sc_kind (*look)(sc_arena *arena, sc_tree *tree, const char *path);
    sc_bytes (*read)(sc_arena *arena, sc_tree *tree, const char *path);
    int (*read_directory)(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries);
    const char *(*real_path)(sc_arena *arena, sc_tree *tree, const char *path);
    const char *(*link_target)(sc_arena *arena, sc_tree *tree, const char *path); /* may be NULL */
    const char *(*disk_path)(sc_arena *arena, sc_tree *tree, const char *path);   /* likewise */
    /* Likewise. The contents of a file that is in memory; empty if they were left out. A caller that
     * asks whether they were needs no more than an outline. */
    sc_bytes (*in_memory)(sc_arena *arena, sc_tree *tree, const char *path, bool *is_left_out);
} sc_tree_kind;

struct sc_tree {
    const sc_tree_kind *kind;
    const char *root; /* NULL unless it is on disk */
    const struct sc_layers *layers;
    const struct sc_overlay *overlay;
    sc_access access;
    bool complete;
    sc_tree_log *log;

    _Atomic uint64_t visit; /* a path is looked at again in each */
    atomic_size_t whole_files, whole_bytes;
    sc_arena arena; /* its lock is over all that follows */
    uint64_t last_id;
    sc_map paths; /* on disk: path to path_state */
    sc_map files; /* on disk: stamp to sc_file; in memory: path to sc_file */
    sc_map listings, aliases;
    sc_map spellings; /* a visit and a directory, to its names by their lower case */
};

sc_tree *sc_tree_new(sc_arena *arena, sc_tree settings);
/* One that has only its kind: missing, unrecorded, a directory or special. */
const sc_file *sc_bare_file(sc_kind kind);
/* What a path is that cannot be followed, by the errno value. */
const sc_file *sc_unopenable(sc_arena *arena, sc_tree *tree, const char *path, int error);
void sc_log_file(sc_tree *tree, const char *path, const sc_file *file);
