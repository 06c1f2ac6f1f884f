/* Where a file's bytes can be read again once they have been let go. A scan meets more files than fit in the
 * address space, and needs most of them only for the loader's tables. */
#pragma once

#include "core/format/identify.h"
#include "core/os/file.h"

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
