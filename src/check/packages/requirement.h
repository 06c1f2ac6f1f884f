/* What a Python package requires of others: a Requires-Dist line (PEP 508). */
#pragma once

#include "core/base/text.h"

/* version.c: Versions of Python packages, and the specifiers that select them (PEP 440). */
typedef enum { SC_VERSION_FITS, SC_VERSION_TOO_OLD, SC_VERSION_TOO_NEW } sc_version_fit;

/* Pre-releases count, as they do once they are installed. What is no version fits: nothing is known of it. */
sc_version_fit sc_version_against(sc_arena *arena, const char *text, const char *specifier);
/* Whether some version fits both. */
bool sc_specifiers_meet(sc_arena *arena, const char *one, const char *other);
/* Against a profile's "versions": a specifier such as ">=1.2,<2", or a shell pattern. */
bool sc_version_matches(sc_arena *arena, const char *text, const char *versions);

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
