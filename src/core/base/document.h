/* The JSON files that users store: snapshots, profiles and policies. */
#pragma once

#include "core/base/value.h"

/* What an object may hold. A list of fields ends with a NULL key. */
typedef struct sc_field {
    const char *key;    /* "*" stands for any */
    sc_value_type type; /* SC_NULL stands for a string or a list of strings */
    bool required;
    const struct sc_field *fields; /* of the object, or of each item; without them an array holds strings */
} sc_field;

typedef struct sc_document_format {
    const char *kind; /* the member that holds the format's version, such as "policy" */
    int newest_version;
    const sc_field *fields;
} sc_document_format;

/* On failure the result is NULL, and `problem` says where and why. */
sc_value *sc_document_parse(sc_arena *arena, sc_bytes text, const sc_document_format *format,
                            const char **problem);

/* json.c: JSON text to values and back. json-c does both. */
/* The text may begin with a byte order mark. A failure is as above. */
sc_value *sc_json_parse(sc_arena *arena, sc_bytes text, const char **problem);
/* Indented, with a line break at the end. A byte that is not UTF-8 becomes the four characters \xNN. */
void sc_put_json(sc_buffer *buffer, const sc_value *value);
