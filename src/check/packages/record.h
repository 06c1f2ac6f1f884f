/* A wheel's RECORD, which lists the files that it installed. */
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
