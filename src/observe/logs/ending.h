/* What ended a job, whether or not its words are known, and in which process. */
#pragma once

#include "observe/logs/log.h"

/* Each is NULL where the line does not say. */
typedef struct sc_origin {
    const char *rank, *host;
    int64_t microseconds; /* since 1970, or 0. A time without a zone counts as UTC */
} sc_origin;

typedef struct sc_ending {
    size_t line; /* 0 if there is none */
    const char *quote;
    sc_origin origin;
    const char *frame; /* the file that has raised it; may be NULL */
} sc_ending;

/* The line of an exception, or of a panic. */
bool sc_is_ending(const sc_log *log, const sc_log_line *line);
/* A line of a job that is at work. */
bool sc_is_progress(const char *text);
/* A line that says that the job does without what has failed, or tries again. */
bool sc_tells_of_recovery(const char *text);
/* The file of the last frame of the traceback above the line, or NULL. */
const char *sc_frame_above(sc_arena *arena, const sc_log *log, const sc_log_line *line);
bool sc_is_failed_import(const char *exception);
/* An exception of a kind that a program's own mistakes raise. */
bool sc_is_programs_mistake(const char *exception);
bool sc_speaks_of_gpu(const char *text);
sc_origin sc_origin_of_line(sc_arena *arena, const sc_log_line *line);
/* torchrun and srun name the host of a rank that has failed in lines of their own. Fills in what `origin`
 * lacks. */
void sc_read_launcher_line(sc_arena *arena, const sc_log_line *line, sc_origin *origin);
/* At most a few lines' worth around `at`, from the start of a word. */
const char *sc_quote_line(sc_arena *arena, const sc_log_line *line, const char *at);
