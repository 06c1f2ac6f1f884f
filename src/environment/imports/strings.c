/* Order and conditions are left out of account: a variable may hold whatever was ever assigned to it. */
#include "environment/imports/parser.h"

enum { MOST_STRINGS_OF_A_VALUE = 64 };

const char *sc_pattern_of(sc_arena *arena, const sc_token *string)
{
    enum { LONGEST_PATH = 255 };
    if (!string->size || string->size > LONGEST_PATH)
        return NULL;
    char pattern[LONGEST_PATH + 2], *out = pattern;
    unsigned depth = 0;
    for (const char *at = string->text, *end = at + string->size; at < end; at++) {
        if (*at == '{' || (*at == '%' && !depth && at + 1 < end)) {
            depth += *at == '{';
            at += *at == '%';
            *out++ = '*';
        } else if (depth) {
            depth -= *at == '}';
        } else if (*at == ' ' || *at == '\n') {
            return NULL;
        } else {
            *out++ = *at;
        }
    }
    if (sc_token_is(string + 1, "+"))
        *out++ = '*';
    return sc_between(arena, pattern, out);
}

static void add_all(sc_arena *arena, sc_strings *into, const sc_strings *strings)
{
    for (size_t i = 0; strings && i < strings->count && into->count < MOST_STRINGS_OF_A_VALUE; i++)
        sc_add_once(arena, into, strings->at[i]);
}

sc_strings sc_strings_flowing(sc_parser *parser, const sc_frame *frame, const sc_token *start,
                              const sc_token *end)
{
    sc_strings strings = {0};
    for (const sc_token *token = start; parser->request.is_whole && token < end; token++) {
        const char *text = token->kind == SC_TOKEN_STRING ? sc_pattern_of(parser->arena, token) : NULL;
        const sc_strings *local = text ? &(sc_strings){&text, 1} : sc_look_up(&frame->strings_of, token);
        add_all(parser->arena, &strings, local ? local : sc_look_up(&parser->module.strings_of, token));
    }
    return strings;
}

void sc_add_flow(sc_parser *parser, sc_frame *frame, const sc_token *name, sc_strings strings)
{
    sc_arena *arena = parser->arena;
    if (strings.count)
        add_all(arena, SC_MAP_ENTRY(arena, &frame->strings_of, sc_token_text(arena, name), sc_strings),
                &strings);
}
