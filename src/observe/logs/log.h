/* A log as its program wrote it: without colours, timestamps and rank prefixes, and whatever its wrapping. It
 * is read a window at a time, so that memory does not grow with it. */
#pragma once

#include "core/base/text.h"
#include "sources/archive/compressed.h"

#define SC_LOG_TOO_LARGE "the log is larger than 2 GiB; give a part of it, as with `tail -c`"

/* A line, or a piece of a long one. */
typedef struct sc_log_line {
    const char *whole; /* with its prefix */
    const char *text;
    size_t number;
    uint32_t start; /* of its characters in `squashed` */
    uint32_t raw_start, width;
    bool is_cut; /* the next piece is of the same line */
} sc_log_line;

/* The lines before `first`, and those from `end` on, are context: other windows have them as their own. */
typedef struct sc_log {
    sc_bytes squashed; /* all lines, without white space */
    sc_log_line *lines;
    size_t count, first, end;
    size_t wrap; /* the width at which a terminal or a logger broke lines, or 0 */
    bool is_zip; /* as GitHub hands out a job's logs */
} sc_log;

typedef struct sc_log_reader sc_log_reader;

sc_log_reader *sc_log_open(sc_arena *arena, sc_stream *stream);
/* The next window, in the place of the last one; NULL at the end. */
const sc_log *sc_log_next(sc_log_reader *reader);

/* Where the character at that offset is in its line. */
const char *sc_log_text_at(const sc_log_line *line, size_t at);
/* Whether the next line may be the rest of this one. */
bool sc_log_goes_on(const sc_log *log, const sc_log_line *line);
