/* Finds what ended a job, and the known messages that may have led to it, in one pass over its log. */
#pragma once

#include "core/base/value.h"
#include "observe/logs/log.h"

typedef struct sc_origin {
    const char *rank, *host; /* each is NULL where the line does not say */
    int64_t microseconds;    /* since 1970, or 0. A time without a zone counts as UTC */
} sc_origin;

/* One line that matters, with what the lines around it tell. Each pointer may be NULL. */
typedef struct sc_message {
    const sc_value *row; /* of tables/log_messages.json */
    size_t line;         /* 0 if there is no such message */
    size_t position;     /* among all lines, also those that a progress bar overwrites */
    size_t chain;        /* of exceptions, counted from 1: the last one that has begun at this line */
    const char *quote;
    sc_strings names;  /* of the libraries, symbols, headers, tools or modules that it is about */
    const char *file;  /* the shared object or the program that the line names by its path */
    const char *frame; /* the file that has raised the exception */
    const char *site;  /* of the Python package that is named nearest to the line */
    const char *rest, *cause, *fix; /* of a finding that symcheck has printed */
    bool is_warning, is_exception, is_crash;
    sc_origin origin;
    const char *text;         /* private to the search: where it stands, while its window lasts */
    const sc_log_line *where; /* likewise */
} sc_message;

typedef struct sc_messages {
    sc_message failure;           /* the first that may have led to the end */
    sc_message symptom;           /* the first after it */
    sc_message foreign, follower; /* the first of each role */
    sc_message by_run;            /* what `symcheck run` has printed below the job's own words */
    sc_message ending;            /* the last exception, panic or crash of the first rank that has one */
    sc_origin by_launcher;
    bool is_zip;
} sc_messages;

sc_messages sc_find_messages(sc_arena *arena, sc_stream *stream);
sc_messages sc_messages_in(sc_arena *arena, sc_bytes text);

/* ending.c: The lines that end a process, whether or not their words are known, and which process that was.
 */
/* The line of an exception, or of a panic. */
bool sc_is_ending(const sc_log *log, const sc_log_line *line);
bool sc_is_failed_import(const char *exception);
/* An exception of a kind that a program's own mistakes raise. */
bool sc_is_programs_mistake(const char *exception);
bool sc_speaks_of_gpu(const char *text);
sc_origin sc_origin_of_line(sc_arena *arena, const sc_log_line *line);
/* torchrun and srun name the host of a rank that has failed in lines of their own. */
void sc_read_launcher_line(sc_arena *arena, const sc_log_line *line, sc_origin *origin);

/* names.c: Takes the names out of a message, and finds the row that is about them. */
/* Where a row's text stands, by its offsets in the window's `squashed`. */
typedef struct sc_match {
    const sc_log *log;
    const sc_log_line *line;
    size_t at, end;
    const char *text; /* the same start, in the line */
    bool is_in_exception;
} sc_match;

/* The row that the match means, or NULL. That is the row itself unless it is a form. */
const sc_value *sc_row_meant(sc_arena *arena, const sc_match *match, const sc_value *row, sc_strings *names);
/* For a match inside "CUDA_ERROR_NO_DEVICE" or "CUDA error 100": the row of that status, or NULL. */
const sc_value *sc_row_of_status(const sc_match *match);
/* Fills in the message's file, frame and site. */
void sc_find_places(sc_arena *arena, const sc_log *log, sc_message *message);
