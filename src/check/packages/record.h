/* A wheel's RECORD, which lists the files that it installed, and the hashes of those on disk. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

typedef struct sc_record_row {
    const char *path;   /* from the site */
    const char *digest; /* SHA-256 in URL-safe base64; empty for another kind of hash, NULL for none */
    uint64_t size;
} sc_record_row;
typedef SC_VEC(sc_record_row) sc_record_rows;

/* The rows point into the text, which is changed. Python's caches are left out. */
sc_record_rows sc_record_parse(sc_arena *arena, char *text);

enum { SC_DIGEST_SIZE = 43 };
void sc_hash_contents(sc_bytes bytes, char digest[SC_DIGEST_SIZE + 2]);
/* Returns 0 or an errno value. */
int sc_hash_file(const char *disk_path, char digest[SC_DIGEST_SIZE + 2]);
