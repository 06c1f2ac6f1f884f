/* Which strings reach a call such as ctypes.CDLL(path). Order and conditions are left out of account: a
 * variable may hold whatever was ever assigned to it. */
#include "environment/imports/parser.h"

enum { MOST_STRINGS_OF_A_VALUE = 64 };

/* With * for each field of an f-string, of str.format or of %, and for what + appends. NULL for prose. */
static const char *pattern_of(sc_arena *arena, const sc_token *string)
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
    return sc_dup_n(arena, pattern, (size_t)(out - pattern));
}

static void add_all(sc_arena *arena, sc_strings *into, const sc_strings *strings)
{
    for (size_t i = 0; strings && i < strings->count && into->count < MOST_STRINGS_OF_A_VALUE; i++)
        sc_add_once(arena, into, strings->at[i]);
}

sc_strings sc_strings_flowing(sc_parser *parser, const sc_frame *frame, const sc_token *start,
                              const sc_token *end)
{
    sc_arena *arena = parser->arena;
    sc_strings strings = {0};
    for (const sc_token *token = start; parser->request->wants_strings && token < end; token++) {
        const char *text = token->kind == SC_TOKEN_STRING ? pattern_of(arena, token) : NULL;
        if (text)
            add_all(arena, &strings, &(sc_strings){&text, 1});
        if (token->kind != SC_TOKEN_NAME)
            continue;
        const char *name = sc_token_text(arena, token);
        const sc_strings *local = sc_map_get(&frame->strings_of, name);
        add_all(arena, &strings, local ? local : sc_map_get(&parser->module.strings_of, name));
    }
    return strings;
}

void sc_add_flow(sc_parser *parser, sc_frame *frame, const char *name, sc_strings strings)
{
    if (!strings.count)
        return;
    sc_map_add(parser->arena, &frame->strings_of, name, SC_NEW(parser->arena, sc_strings));
    add_all(parser->arena, sc_map_get(&frame->strings_of, name), &strings);
}

void sc_keep_strings(sc_parser *parser, const sc_token *start, const sc_token *end)
{
    /* A string that stands alone is documentation. */
    if (!parser->request->wants_strings || end - start < 2)
        return;
    for (const sc_token *token = start; token < end; token++) {
        const char *text = token->kind == SC_TOKEN_STRING ? pattern_of(parser->arena, token) : NULL;
        if (text)
            SC_PUSH(parser->arena, parser->source.strings, text);
    }
}
