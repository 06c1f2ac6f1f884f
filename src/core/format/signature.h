/* The arguments of a function, as far as they decide how it is called. */
#pragma once

#include "core/base/map.h"

/* The classes of the System V ABI. A small struct is one of these for each register that it takes. */
enum {
    SC_INTEGER_CLASS = 'i', /* of any width, and pointers */
    SC_FLOAT_CLASS = 'f',
    SC_DOUBLE_CLASS = 'd',
    SC_FLOATS_CLASS = 's', /* a part of a struct, which compilers write as either of those two */
    SC_LONG_DOUBLE_CLASS = 'x',
    SC_MEMORY_CLASS = 'm',
    /* Each of these two ends the list. */
    SC_VARIADIC = '.',
    SC_UNKNOWN_CLASS = '?',
};

typedef struct sc_signature {
    const char *classes;
    const char *text; /* "int f(int, double)" */
    uint64_t address; /* of a definition in a shared object; 0 if it is not known */
} sc_signature;

/* By the function's symbol. */
typedef struct sc_signatures {
    sc_map declared, defined;
} sc_signatures;

/* False wherever one of them leaves it open. */
bool sc_signatures_differ(const sc_signature *one, const sc_signature *other);
