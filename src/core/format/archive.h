/* Static libraries in the GNU ar format, thin ones too. */
#pragma once

#include "core/base/map.h"

typedef struct sc_archive_member {
    const char *name; /* in a thin archive, a path from the archive's directory */
    sc_bytes bytes;   /* empty in a thin archive */
    uint64_t offset;
} sc_archive_member;

typedef struct sc_archive {
    bool thin, has_index;
    SC_VEC(sc_archive_member) members;
    sc_map index; /* symbol to the first member that defines it */
} sc_archive;

#define SC_THIN_ARCHIVE_MAGIC "!<thin>\n"

/* Returns NULL, or what is wrong with the file. */
const char *sc_archive_read(sc_arena *arena, sc_bytes bytes, sc_archive *archive);
