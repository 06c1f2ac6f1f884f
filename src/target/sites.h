/* Finds a Python environment's interpreter, and its sys.path as site.py makes it, without running Python. */
#pragma once

#include "target/target.h"

/* The directories in which the target's Python finds packages. Call it once before threads share the target.
 */
sc_strings sc_sites(sc_arena *arena, sc_target *target);

typedef struct sc_interpreter {
    sc_place place; /* its real path, which is NULL if there is none to read */
    const sc_file *file;
    const char *version; /* "3.11"; NULL if its name does not say */
} sc_interpreter;

/* The one whose library directory holds the site, or the lib-dynload. */
sc_interpreter sc_interpreter_of_site(sc_arena *arena, sc_place site);
/* That of the target's sites. */
sc_interpreter sc_interpreter_of_target(sc_arena *arena, sc_target *target);
