/* Python source as logical lines of tokens, after "Lexical analysis" in the language reference. */
#pragma once

#include "core/base/map.h"

enum { SC_TOKEN_END, SC_TOKEN_NAME, SC_TOKEN_NUMBER, SC_TOKEN_STRING, SC_TOKEN_OPERATOR };

typedef struct sc_token {
    const char *text; /* of a string, what lies between its quotes */
    uint32_t size;
    uint16_t depth; /* in brackets; a bracket itself has the depth outside it */
    uint8_t kind;
    bool is_formatted; /* an f-string */
} sc_token;

typedef struct sc_tokenizer {
    sc_arena *arena;
    const char *at; /* in text that ends with NUL */
    bool is_broken; /* a string or a bracket was left open, or nested too deeply */
    /* The line at hand, which is followed by a token of kind SC_TOKEN_END. */
    SC_VEC(sc_token) line;
    unsigned indent;
    const char *start; /* from where it can be read again */
} sc_tokenizer;

/* Moves to the next line that holds code. False at the end. */
bool sc_next_line(sc_tokenizer *in);

/* Whether it is that name, keyword or operator. */
static inline bool sc_token_is(const sc_token *token, const char *text)
{
    return token->kind != SC_TOKEN_STRING && token->size == strlen(text) &&
           memcmp(token->text, text, token->size) == 0;
}

const char *sc_token_text(sc_arena *arena, const sc_token *token);
/* NULL unless it is a name that the map has. */
void *sc_look_up(const sc_map *map, const sc_token *name);
/* The token after the bracket that closes this one, or the end. */
const sc_token *sc_after_brackets(const sc_token *open);
