/* The files of a target: this machine's, a sysroot's, a wheel's or a snapshot's. Checks cannot tell which.
 *
 * A tree reads each file once and is shared between threads. A path is looked at once in each visit, so a
 * later visit sees what has changed. Each function's `arena` takes its results and its unwinds. */
#pragma once

#include "core/base/map.h"
#include "core/format/identify.h"
#include "core/os/file.h"

typedef struct sc_tree sc_tree;

/* backing.c: Where a file's bytes can be read again once they have been let go. A scan meets more files than
 * fit in the address space, and needs most of them only for the loader's tables. */
typedef struct sc_backing {
    const char *path; /* of a file that must still have the stamp; NULL for a part of the descriptor's */
    sc_stamp stamp;
    int descriptor;
    sc_access access;
    uint64_t offset, size;
} sc_backing;

/* Unwinds if the file has changed. */
sc_bytes sc_backing_read(sc_arena *arena, const sc_backing *backing);
/* Tells what the bytes are, which must be the backing's. The result lives in `keep` and has no bytes, only a
 * shared object's tables. The backing is narrowed to the bytes that sc_identify would give. */
sc_contents sc_identify_and_let_go(sc_arena *scratch, sc_arena *keep, sc_bytes bytes, sc_backing *backing);

/* What stands in for a large library of an image, whose whole bytes are slow to get. */
typedef struct sc_file_outline {
    sc_bytes bytes;       /* with its tables and constants, and zeros for its code and what debuggers read */
    sc_bytes device_code; /* see gpu/summary.c; may be empty */
    sc_bytes (*read_whole)(sc_arena *arena, void *context);
    void *context;
} sc_file_outline;

typedef struct sc_file {
    sc_contents is; /* its bytes may have been let go: ask sc_bytes_of for them */
    sc_backing backing;
    sc_file_outline outline; /* zeroed if it has none */
    sc_strings known_texts;  /* for a snapshot's file, which has no bytes: see sc_file_holds */
    bool on_noexec_mount;
    uint64_t id; /* unique within its tree */

    /* Private to the tree and to the loader's memory of what the file was last satisfied by. */
    sc_stamp stamp;
    uint64_t visit; /* the last in which it was opened */
    sc_arena arena;
    bool loaded;
    SC_VEC(const struct sc_file *) satisfied_by;
    SC_VEC(uint32_t) left_over; /* the needs that those did not meet */
    bool satisfied;
} sc_file;

typedef struct sc_place {
    sc_tree *tree;
    const char *path;
} sc_place;
typedef SC_VEC(sc_place) sc_places;
bool sc_is_same_place(sc_place a, sc_place b);

/* `root` is "" for this machine. The tree lives as long as the arena. */
sc_tree *sc_tree_on_disk(sc_arena *arena, const char *root, sc_access access);
/* Holds only what is put into it. Unless it is `complete`, other paths are SC_UNRECORDED. */
sc_tree *sc_tree_in_memory(sc_arena *arena, bool complete);
sc_file *sc_tree_put(sc_arena *arena, sc_tree *tree, const char *path, sc_contents contents);
void sc_tree_put_alias(sc_arena *arena, sc_tree *tree, const char *path, const char *real_path);
void sc_tree_put_listing(sc_arena *arena, sc_tree *tree, const char *path, sc_strings names);

const sc_file *sc_open(sc_arena *arena, sc_tree *tree, const char *path);
/* Without reading the file. */
bool sc_exists(sc_arena *arena, sc_tree *tree, const char *path);
bool sc_is_directory(sc_arena *arena, sc_tree *tree, const char *path);
bool sc_is_link(sc_arena *arena, sc_place place);
/* The path that a link names; NULL for what is no link. */
const char *sc_where_link_leads(sc_arena *arena, sc_place place);
/* Reads only its first bytes. What cannot be read may be ELF. */
bool sc_may_be_elf(sc_arena *arena, sc_place place);
/* Whether the text file holds one of the texts, which are short. One that cannot be read may. */
bool sc_may_hold_any(sc_arena *arena, sc_place place, sc_strings texts);
/* Sorted names; none for what is not a readable directory. */
sc_strings sc_list(sc_arena *arena, sc_tree *tree, const char *directory);
/* The entry of that name in any letter case, as Windows would take it; NULL if there is none. */
const char *sc_find_in_any_case(sc_arena *arena, sc_place directory, const char *name);
/* The paths that exist. Only `pattern` may hold wildcards. */
sc_strings sc_expand(sc_arena *arena, sc_tree *tree, const char *directory, const char *pattern);
/* The path itself if it cannot be resolved. */
const char *sc_real_path(sc_arena *arena, sc_tree *tree, const char *path);
/* The path to show: without "." and "..", where that names the same file. */
const char *sc_tidy_path(sc_arena *arena, sc_place place);
/* A copy; NULL if it cannot be read. */
char *sc_read_text(sc_arena *arena, sc_tree *tree, const char *path);
/* Each entry with its type, in no order. Returns 0 or an errno value. In memory, no type is known. */
int sc_read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries);
/* The contents of a file of an image; no data for any other tree. */
sc_bytes sc_bytes_in_layers(sc_arena *arena, sc_tree *tree, const char *path);
/* Whether it is a file of an image whose contents were not kept, and so read as empty. */
bool sc_is_left_out(sc_arena *arena, sc_tree *tree, const char *path);
/* Where the file is on this machine; NULL for a tree in memory, and for an image. */
const char *sc_disk_path(sc_arena *arena, sc_tree *tree, const char *path);
/* Whether the file at the place is no longer the one that was read. */
bool sc_has_changed(sc_arena *arena, sc_place place, const sc_file *file);
/* The same for all that were opened in this visit. */
sc_strings sc_changed_paths(sc_arena *arena, sc_tree *tree);
/* All of a file, valid as long as the arena. No data for a snapshot's file. */
sc_bytes sc_bytes_of(sc_arena *arena, const sc_file *file);
/* `is`, with those bytes. */
sc_contents sc_contents_of(sc_arena *arena, const sc_file *file);
/* For a look at its tables and constants, in a scratch arena. It may be an outline, which has neither code
 * nor the full symbol table. */
sc_bytes sc_constants_of(sc_arena *arena, const sc_file *file);
/* Likewise. No data unless it is ELF with such a section. */
sc_bytes sc_section_of(sc_arena *arena, const sc_file *file, const char *name);
bool sc_file_holds(sc_arena *arena, const sc_file *file, const char *text);
/* A file that belongs to no tree, such as a caller's buffer. */
sc_file *sc_file_of(sc_arena *arena, sc_contents contents);

/* Everything that was asked of a tree, for a snapshot. Not for a tree that threads share. */
typedef struct sc_tree_log {
    sc_map files;      /* path to sc_file; what was only seen to exist is SC_UNRECORDED */
    sc_map listings;   /* path to sc_strings */
    sc_map real_paths; /* path to path */
    sc_arena *arena;
} sc_tree_log;

bool sc_tree_keeps_log(const sc_tree *tree);
void sc_tree_keep_log(sc_tree *tree, sc_tree_log *log);

/* tree_cache.c: A tree on disk that outlives one command, so that a kept target reads each library once. */
typedef struct sc_tree_cache sc_tree_cache;

/* `root` is "" for this machine. It lives as long as the arena. */
sc_tree_cache *sc_tree_cache_new(sc_arena *arena, const char *root);
/* The tree for one command, valid until `visit` is released. It sees what has changed since the last one. */
sc_tree *sc_tree_cache_visit(sc_arena *visit, sc_tree_cache *cache, sc_access access);
