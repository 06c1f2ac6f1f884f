/* Finds the messages of tables/log_messages.json in a log, in one pass. */
#pragma once

#include "core/base/value.h"
#include "observe/logs/ending.h"

/* One message, with what the lines around it tell. */
typedef struct sc_sighting {
    const sc_value *row; /* NULL if there is none */
    size_t line;
    const char *quote;
    sc_strings names; /* what the row captures */
    const char *file; /* the shared object or the program that the line names by its path; may be NULL, like
                         the rest */
    const char *site; /* of the Python package that is named nearest to the line */
    const char *rest, *cause, *fix; /* of a finding that symcheck has printed */
    bool is_warning;                /* and no traceback follows it */
    bool reads_as_warning;          /* whatever follows */
    bool is_exception;
    size_t recovery_line; /* which says that the job goes on; 0 for none */
    sc_origin origin;
} sc_sighting;

typedef struct sc_sightings {
    sc_sighting failure;           /* the first; a warning only if there is no other */
    sc_sighting symptom;           /* the first after it */
    sc_sighting foreign, follower; /* the first of each role */
    sc_sighting by_run;            /* what `symcheck run` has printed below the job's own words */
    sc_ending ending;
    sc_origin by_launcher;
    bool is_zip;
} sc_sightings;

sc_sightings sc_find_messages(sc_arena *arena, sc_stream *stream);
