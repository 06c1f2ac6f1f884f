/* What the parts of the reader of Python source share: blocks.c follows indentation, statements.c reads each
 * simple statement, strings.c follows the names of files, and source.c keeps what matters of the result. */
#pragma once

#include "environment/imports/summary.h"

/* A function's body, or the module's. */
typedef struct sc_frame {
    sc_python_block *block;
    bool may_have_returned, is_generator;
    unsigned raise_count, jump_count; /* of `raise`; of `break` and `continue` */
    sc_map strings_of;                /* a variable or a function, to the sc_strings that flow into it */
    sc_strings returned;
    SC_VEC(sc_python_block *) tries; /* since the last `raise` */
} sc_frame;

typedef struct sc_parser {
    sc_arena *arena;
    const sc_source_request *request;
    sc_tokenizer tokens;
    bool has_line, loads_by_string;
    unsigned depth;
    sc_constants constants;
    sc_python_source source;
    sc_frame module;
    sc_map imported; /* a name that `from` has bound, to the sc_use of a call of it */
    sc_map lazy;     /* a name that a lazy import has bound, to the sc_use of that import */
} sc_parser;

/* Where a statement stands. */
typedef struct sc_position {
    sc_frame *frame;
    sc_python_block *block;
    sc_python_block *methods; /* in a class's body; else NULL */
    bool is_sure;             /* it runs whenever the module does, so what it assigns holds */
    bool is_dead;
} sc_position;

void sc_parse_module(sc_parser *parser, sc_position at);
void sc_parse_statement(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end);
/* Its calls and its strings. */
void sc_parse_expression(sc_parser *parser, sc_position at, const sc_token *start, const sc_token *end);
/* The exceptions that these tokens name. */
unsigned sc_exceptions_in(const sc_token *start, const sc_token *end);

/* The strings among these tokens, and those that have flowed into the variables and functions among them. */
sc_strings sc_strings_flowing(sc_parser *parser, const sc_frame *frame, const sc_token *start,
                              const sc_token *end);
void sc_add_flow(sc_parser *parser, sc_frame *frame, const char *name, sc_strings strings);
/* Adds the strings among the tokens to the source's. */
void sc_keep_strings(sc_parser *parser, const sc_token *start, const sc_token *end);
