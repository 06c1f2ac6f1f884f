/* Finds what ended a job, and the messages of tables/log_messages.json that may have led to it, in one pass.
 */
#pragma once

#include "core/base/value.h"
#include "observe/logs/ending.h"

/* One line that matters, with what the lines around it tell. Each pointer may be NULL. */
typedef struct sc_message {
    const sc_value *row;
    size_t line;     /* 0 if there is no such message */
    size_t position; /* among all lines, also those that a progress bar overwrites */
    size_t chain;    /* of exceptions, counted from 1: the last one that has begun at this line */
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
