/* Zip files, such as wheels, read by libarchive. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

typedef struct sc_zip sc_zip;

typedef struct sc_zip_member {
    const char *name;
    uint64_t size;
    bool is_file; /* not a directory or a link */
} sc_zip_member;

/* It reads the file at `path`, or the bytes if that is NULL. It lives as long as the arena, and belongs to
 * one thread. */
sc_zip *sc_zip_open(sc_arena *arena, const char *path, sc_bytes bytes);
/* Releases its descriptor and its tables before the arena does. */
void sc_zip_close(sc_zip *zip);
/* Moves to the next member. False at the end, or after a problem. */
bool sc_zip_next(sc_zip *zip, sc_zip_member *member);
/* NULL, or what is wrong with the file. */
const char *sc_zip_problem(const sc_zip *zip);
/* Reads on in the member, and returns how much it got. */
size_t sc_zip_read(sc_zip *zip, void *buffer, size_t size);
/* Whether all of the member has been read, and is as the table of contents says. */
bool sc_zip_is_whole(sc_zip *zip);
