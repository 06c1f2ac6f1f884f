/* The lines that end a process, whether or not their words are known, and which process that was. */
#pragma once

#include "observe/logs/log.h"

typedef struct sc_origin {
    const char *rank, *host; /* each is NULL where the line does not say */
    int64_t microseconds;    /* since 1970, or 0. A time without a zone counts as UTC */
} sc_origin;

/* The line of an exception, or of a panic. */
bool sc_is_ending(const sc_log *log, const sc_log_line *line);
bool sc_is_failed_import(const char *exception);
/* An exception of a kind that a program's own mistakes raise. */
bool sc_is_programs_mistake(const char *exception);
bool sc_speaks_of_gpu(const char *text);
sc_origin sc_origin_of_line(sc_arena *arena, const sc_log_line *line);
/* torchrun and srun name the host of a rank that has failed in lines of their own. */
void sc_read_launcher_line(sc_arena *arena, const sc_log_line *line, sc_origin *origin);
/* At most a few lines' worth around `at`, from the start of a word. */
const char *sc_quote_line(sc_arena *arena, const sc_log_line *line, const char *at);
