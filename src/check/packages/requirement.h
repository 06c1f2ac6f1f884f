/* What a Python package requires of others: a Requires-Dist line (PEP 508). */
#pragma once

#include "check/packages/version.h"

typedef struct sc_requirement {
    const char *name;      /* normalised */
    const char *specifier; /* ">=1.2,<2"; empty for any version */
    sc_strings extras;     /* that it asks of the other package */
    const char *marker;    /* NULL for none */
    bool active;           /* it holds here, with the extras that installed packages ask for */
} sc_requirement;
typedef SC_VEC(sc_requirement) sc_requirements;

/* In lower case, with hyphens. */
char *sc_normal_name(sc_arena *arena, const char *name, size_t size);
sc_requirement sc_requirement_parse(sc_arena *arena, const char *line);

/* What a marker is evaluated against. */
typedef struct sc_marker_values {
    const char *python; /* "3.11.7", or "3.11" if no more is known; NULL if it is not known */
    const char *machine;
    sc_strings extras;
    bool any_extra;
    bool is_windows; /* or else Linux */
} sc_marker_values;

/* A comparison of something that is not known counts as false. */
bool sc_marker_holds(sc_arena *arena, const char *marker, const sc_marker_values *values);
