/* A log as its program wrote it: without colours, timestamps and rank prefixes, and whatever its wrapping. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

typedef struct sc_log_line {
    const char *text;
    uint32_t start;      /* of its characters in `squashed` */
    uint32_t width : 31; /* with its prefix */
    uint32_t is_warning : 1;
} sc_log_line;

typedef struct sc_log {
    sc_bytes squashed; /* all lines, without white space */
    sc_log_line *lines;
    size_t count;
    size_t wrap; /* the width at which lines were cut, or 0 */
} sc_log;

sc_log sc_log_read(sc_arena *arena, sc_bytes raw);
/* `at` is an offset in `squashed`. */
size_t sc_log_line_at(const sc_log *log, size_t at);
/* The name that starts there, carried on over a wrapped line. */
const char *sc_log_name_at(sc_arena *arena, const sc_log *log, size_t at);
/* The text as `squashed` would hold it. */
const char *sc_squash(sc_arena *arena, const char *text);
