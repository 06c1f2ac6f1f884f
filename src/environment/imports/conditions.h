/* The tests that Python source makes of its platform, its interpreter and its variables. */
#pragma once

#include "core/base/map.h"
#include "environment/imports/tokens.h"

/* What is known before a module runs. */
typedef struct sc_python_platform {
    const char *python; /* "3.11.7" or "3.11"; may be NULL, like the rest */
    const char *machine;
    const sc_map *variables; /* name to value */
    bool is_windows;         /* or else Linux */
} sc_python_platform;

typedef struct sc_constants {
    sc_arena *arena;
    const sc_python_platform *platform;
    const char *module, *package; /* __name__ and __package__ */
    sc_map bound;
} sc_constants;

typedef enum { SC_IS_FALSE, SC_IS_TRUE, SC_IS_UNKNOWN } sc_condition;

/* Of the expression that lies before `end`. */
sc_condition sc_evaluate(sc_constants *known, const sc_token *start, const sc_token *end);
/* NULL unless it is a string that is known. */
const char *sc_constant_text(sc_constants *known, const sc_token *start, const sc_token *end);
/* Remembers an assignment. With no expression, the name's value is no longer known. */
void sc_bind(sc_constants *known, const sc_token *name, const sc_token *start, const sc_token *end);
