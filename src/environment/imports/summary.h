/* What a Python module imports and opens, and under which conditions. Its source is read, and never run. */
#pragma once

#include "core/base/map.h"
#include "core/report/finding.h"

/* What passes any reach down, and failure up. */
#define SC_ALWAYS SC_BY_ROOT

/* The exceptions that matter: an import raises the first, and ctypes the second. */
enum { SC_IMPORT_ERROR = 1, SC_OS_ERROR = 2, SC_OTHER_ERROR = 4, SC_MODULE_NOT_FOUND = 8, SC_ANY_ERROR = 15 };

typedef enum { SC_USE_CALL, SC_USE_IMPORT, SC_USE_OPEN, SC_USE_COMPUTED_IMPORT, SC_USE_BLOCK } sc_use_kind;
typedef struct sc_python_block sc_python_block;

/* A statement that loads something, or that leads to one. */
typedef struct sc_use {
    sc_use_kind kind;
    sc_reach reach;
    /* The absolute name of what is imported, or of the module of an imported function that is called. Of a
     * library that ctypes opens: its name if that is a constant, or else NULL. */
    const char *module;
    /* What `from` takes; the function that is called; or the strings that flow into the arguments. */
    sc_strings names;
    sc_python_block *block; /* that lies here, or that is called */
    unsigned passes;        /* of the body of a `try`: the exceptions that no handler catches */
    bool is_try, is_one_of, is_in_loop;
} sc_use;

/* A module's body, a function's, a branch, or the choice that an `if` or a `try` makes among branches. The
 * block of a class has its methods, any of which may run once there is an instance. */
struct sc_python_block {
    SC_VEC(sc_use) uses;
    unsigned ways;   /* of a choice: the branches that raise nothing */
    unsigned raises; /* what it raises in place of a failure; 0 for the same */
    bool ends_in_raise;
    bool is_function;
    bool is_generator, sets_globals; /* or a coroutine: a call runs none of its body */
    const char *name;                /* by which it is called; may be NULL */
    const char *unread;              /* the text of a function, until it is needed */
    struct sc_load_node *node;       /* the graph's own */
};

typedef struct sc_python_source {
    sc_python_block top;
    sc_map functions;     /* name to block, of the functions and classes */
    sc_strings assigned;  /* the module's variables that are set to None, as in place of a failed import */
    sc_strings strings;   /* all that may name a file; in each, * stands for a field that is filled in */
    sc_strings looks_for; /* with find_library, in any function */
    bool opens_globally, preloads;
    bool is_broken; /* it is not Python, or is past a limit, so only a part was read */
    struct sc_parser *parser;
} sc_python_source;

/* What is known before a module runs. */
typedef struct sc_python_platform {
    const char *python; /* "3.11.7" or "3.11"; may be NULL, like the rest */
    const char *machine;
    const sc_map *variables; /* name to value */
    bool is_windows;         /* or else Linux */
} sc_python_platform;

typedef struct sc_source_request {
    const sc_python_platform *platform;
    const char *module, *package; /* __name__ and __package__ */
    bool is_whole;                /* with its strings, and the functions that nothing is seen to call */
} sc_source_request;

/* The text may be NULL. It must live as long as the result. */
const sc_python_source *sc_read_python(sc_arena *arena, const char *text, sc_source_request request);
/* Fills in the block of a function, unless that is done. */
void sc_read_function(struct sc_parser *parser, sc_python_block *function);
/* "a.b" for "a.b.c", and "" for "a". */
const char *sc_module_above(sc_arena *arena, const char *name);
/* "c" for "a.b.c". */
const char *sc_last_name(const char *name);
