/* What the parts of the reader of Python source share. blocks.c follows indentation. */
#pragma once

#include "environment/imports/summary.h"
#include "environment/imports/tokens.h"

/* A function's body, or the module's. */
typedef struct sc_frame {
    sc_python_block *block;
    bool may_have_returned;
    unsigned raise_count, jump_count; /* of `raise`; of `break` and `continue` */
    sc_map strings_of;                /* a variable or a function, to the sc_strings that flow into it */
    sc_map functions;                 /* that a function defines inside itself */
    sc_strings returned;
    SC_VEC(sc_use *) tries; /* their bodies, since the last `raise` */
} sc_frame;

typedef struct sc_parser {
    sc_arena *arena;
    sc_source_request request;
    sc_tokenizer tokens;
    bool has_line, loads_by_string;
    unsigned depth;
    sc_python_source source;
    sc_frame module;
    sc_map constants;
    sc_map *locals;  /* of the function whose call is being read, which hide the constants; may be NULL */
    sc_map declared; /* in a whole module: the names that follow `def` or `class` anywhere */
    sc_map imported; /* a name that `from` has bound, to the sc_use of a call of it */
    sc_map lazy;     /* a name that a lazy import has bound, to the sc_use of that import */
} sc_parser;

/* Where a statement stands. */
typedef struct sc_position {
    sc_frame *frame;
    sc_python_block *block;
    sc_python_block *methods; /* in a class's body; else NULL */
    size_t first_try;         /* what is raised inside a `try` says nothing of an earlier one */
    bool is_sure;             /* it runs whenever the module does, so what it assigns holds */
    bool is_dead;             /* it is for another platform */
    bool is_in_loop;
} sc_position;

/* statements.c: Simple statements, and the calls in them. */
void sc_parse_statement(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end);
void sc_parse_expression(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end);
/* Whether it names a function that loads what a string says, or that looks for it. */
bool sc_takes_file_name(const sc_token *name);
/* The exceptions that these tokens name. */
unsigned sc_exceptions_in(const sc_token *start, const sc_token *end);

/* strings.c: Which strings reach a call such as ctypes.CDLL(path). */
/* With * for each field of an f-string, of str.format or of %, and for what + appends. NULL for prose. */
const char *sc_pattern_of(sc_arena *arena, const sc_token *string);
/* The strings among these tokens, and those that have flowed into the variables and functions among them. */
sc_strings sc_strings_flowing(sc_parser *parser, const sc_frame *frame, const sc_token *start,
                              const sc_token *end);
void sc_add_flow(sc_parser *parser, sc_frame *frame, const sc_token *name, sc_strings strings);

/* conditions.c: The tests that source makes of its platform, its interpreter and its variables. */
typedef enum { SC_IS_FALSE, SC_IS_TRUE, SC_IS_UNKNOWN } sc_condition;
sc_condition sc_evaluate(sc_parser *parser, const sc_token *start, const sc_token *end);
/* NULL unless it is a string that is known. */
const char *sc_constant_text(sc_parser *parser, const sc_token *start, const sc_token *end);
/* Remembers an assignment. With no expression, the name's value is no longer known. */
void sc_bind(sc_parser *parser, const sc_token *name, const sc_token *start, const sc_token *end);
