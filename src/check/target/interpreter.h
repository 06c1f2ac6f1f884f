/* A Python interpreter, as its files and a pyvenv.cfg describe it. */
#pragma once

#include "check/target/target.h"

typedef struct sc_interpreter {
    sc_place place; /* its real path, which is NULL if there is none to read */
    const sc_file *file;
    const char *version; /* "3.11"; NULL if nothing says */
    const char *base;    /* the prefix of its standard library and its headers */
} sc_interpreter;

/* The value of a key in lines of KEY=VALUE, as a pyvenv.cfg has them; or NULL. */
const char *sc_venv_setting(sc_arena *arena, const char *text, const char *key);
/* That of a prefix, or for a virtual environment that of its base. */
sc_interpreter sc_windows_interpreter(sc_arena *arena, const sc_target *target, sc_place prefix);
