/* Zip files, such as wheels, read in memory. Nothing is written to disk. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

typedef struct sc_zip_member {
    const char *name;
    sc_bytes packed;
    uint64_t size;
    uint32_t checksum;
    bool deflated, is_link;
} sc_zip_member;
typedef SC_VEC(sc_zip_member) sc_zip;

/* Returns NULL, or what is wrong with the file. */
const char *sc_zip_read(sc_arena *arena, sc_bytes bytes, sc_zip *zip);
bool sc_zip_member_begins(sc_arena *arena, const sc_zip_member *member, const char *magic);
/* No data if it is damaged. */
sc_bytes sc_zip_unpack(sc_arena *arena, const sc_zip_member *member);
