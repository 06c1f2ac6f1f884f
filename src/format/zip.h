/* Zip files, such as wheels, read in memory by libarchive. Nothing is written to disk. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

typedef struct sc_zip sc_zip;

typedef struct sc_zip_member {
    const char *name;
    uint64_t size;
    bool is_file; /* not a directory or a link */
} sc_zip_member;

/* It lives as long as the arena, and belongs to one thread. */
sc_zip *sc_zip_open(sc_arena *arena, sc_bytes bytes);
/* Moves to the next member. False at the end, or after a problem. */
bool sc_zip_next(sc_zip *zip, sc_zip_member *member);
/* NULL, or what is wrong with the file. */
const char *sc_zip_problem(const sc_zip *zip);
/* The member's contents, in `arena`, if they begin with `magic`, which may be empty; else no data. `damaged`
 * is set if they cannot be unpacked. */
sc_bytes sc_zip_unpack(sc_arena *arena, sc_zip *zip, const char *magic, bool *damaged);
