/* What a Python module imports and opens, and under which conditions. */
#pragma once

#include "environment/imports/conditions.h"

/* The exceptions that matter: an import raises the first, and ctypes the second. */
enum { SC_IMPORT_ERROR = 1, SC_OS_ERROR = 2, SC_OTHER_ERROR = 4, SC_ANY_ERROR = 7 };

typedef enum sc_block_kind {
    SC_BLOCK_MODULE,
    SC_BLOCK_FUNCTION, /* it runs when it is called */
    SC_BLOCK_CLASS,    /* its methods, any of which may run once there is an instance */
    SC_BLOCK_MAYBE,    /* such as a `while` loop */
    SC_BLOCK_EACH,     /* a loop over items that are written out, so it runs for each */
    SC_BLOCK_DEAD,     /* it is for another platform */
    SC_BLOCK_IF,       /* one of its branches runs */
    SC_BLOCK_TRY,      /* its first branch runs, and if that fails, another */
    SC_BLOCK_BRANCH,
} sc_block_kind;

/* A statement that loads something, or that leads to one. */
typedef struct sc_use {
    enum { SC_USE_IMPORT, SC_USE_OPEN, SC_USE_COMPUTED_IMPORT, SC_USE_CALL, SC_USE_BLOCK } kind;
    bool is_unsure; /* after a `return`, or in a part of an expression that may be left out */
    /* The absolute name of what is imported, or of the module of an imported function that is called. Of a
     * library that ctypes opens: its name if that is a constant, or else NULL.
     */
    const char *module;
    /* What `from` takes; the function that is called; or the strings that flow into the arguments. */
    sc_strings names;
    const struct sc_python_block *block; /* that lies here, or that is called */
} sc_use;

typedef struct sc_python_block {
    sc_block_kind kind;
    SC_VEC(sc_use) uses;
    const struct sc_python_block *function; /* or the module; it holds this block, or is it */
    unsigned ways;                          /* of an `if` or a `try`: the branches that raise nothing */
    unsigned catches;                       /* of a `try` */
    unsigned raises;                        /* what its handler raises in place of that; 0 for the same */
    bool may_raise;                         /* a `try` whose failure a later statement may raise again */
    bool is_loop;
    bool is_first;      /* the body of a `try` */
    bool ends_in_raise; /* of a branch */
} sc_python_block;

typedef struct sc_python_source {
    const sc_python_block *top;
    sc_map functions;     /* name to block, of the functions and classes that load something */
    sc_strings assigned;  /* the module's variables that are set to None, as in place of a failed import */
    sc_strings strings;   /* all that may name a file */
    sc_strings looks_for; /* with find_library, in any function */
    bool opens_globally, preloads;
    bool is_broken; /* it is not Python, or is past a limit, so only a part was read */
} sc_python_source;

typedef struct sc_source_request {
    const sc_python_platform *platform;
    const char *module, *package; /* __name__ and __package__ */
    bool wants_strings;           /* in each, * stands for a field that is filled in */
} sc_source_request;

/* source.c: Reads Python source, and never runs it. */
/* The result lives in `arena`, and holds nothing of the text. `scratch` may be released afterwards. */
const sc_python_source *sc_read_python(sc_arena *arena, sc_arena *scratch, const char *text,
                                       const sc_source_request *request);
