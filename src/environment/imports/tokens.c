#include "environment/imports/tokens.h"

#include "core/base/limits.h"

/* Any byte of UTF-8 may be part of a name. */
static bool is_name_letter(char letter)
{
    return ((letter | ' ') >= 'a' && (letter | ' ') <= 'z') || (letter >= '0' && letter <= '9') ||
           letter == '_' || (unsigned char)letter > 127;
}

static const char *after_name(const char *at)
{
    while (is_name_letter(*at))
        at++;
    return at;
}

static bool starts_string(const char *prefix, const char *quote)
{
    return (*quote == '"' || *quote == '\'') && quote - prefix <= 2 &&
           prefix + strspn(prefix, "bBfFrRtTuU") == quote;
}

static const char *read_string(sc_tokenizer *in, const char *prefix, sc_token *token, unsigned depth);

/* The expression of an f-string's field, up to its "}" or its format. Since Python 3.12 it may hold any
 * string, with any quotes. */
static const char *skip_expression(sc_tokenizer *in, const char *at, unsigned depth)
{
    for (unsigned brackets = 0; *at && !in->is_broken && (brackets || (*at != '}' && *at != ':'));) {
        const char *end = after_name(at);
        if (starts_string(at, end)) {
            at = read_string(in, at, &(sc_token){0}, depth + 1);
        } else if (*at == '#') {
            at += strcspn(at, "\r\n");
        } else {
            brackets += *at == '(' || *at == '[' || *at == '{';
            brackets -= brackets && (*at == ')' || *at == ']' || *at == '}');
            at = end > at ? end : at + 1;
        }
    }
    return at;
}

static const char *skip_escape(const char *at, bool is_formatted, bool is_raw)
{
    if (is_formatted && !is_raw && at[1] == 'N' && at[2] == '{')
        return at + strcspn(at, "}");
    if (!at[1] || (is_formatted && at[1] == '{'))
        return at + 1;
    return at + 2 + (at[1] == '\r' && at[2] == '\n');
}

/* Returns what follows the string. */
static const char *read_string(sc_tokenizer *in, const char *prefix, sc_token *token, unsigned depth)
{
    const char *at = after_name(prefix), quote = *at;
    bool is_formatted = false, is_raw = false;
    for (; prefix < at; prefix++) {
        is_formatted |= (*prefix | ' ') == 'f' || (*prefix | ' ') == 't';
        is_raw |= (*prefix | ' ') == 'r';
    }
    size_t quotes = at[1] == quote && at[2] == quote ? 3 : 1;
    const char stops[] = {quote, '\\', (char)(quotes == 1 ? '\n' : quote), (char)(is_formatted ? '{' : quote),
                          '\0'};
    const char *start = at += quotes;
    in->is_broken |= depth > SC_MAX_PYTHON_NESTING;
    while (!in->is_broken) {
        at += strcspn(at, stops);
        if (*at == quote && (quotes == 1 || (at[1] == quote && at[2] == quote)))
            break;
        if (*at == '\\')
            at = skip_escape(at, is_formatted, is_raw);
        else if (*at == '{')
            at = at[1] == '{' ? at + 2 : skip_expression(in, at + 1, depth);
        else if (*at == quote)
            at++;
        else
            in->is_broken = true;
    }
    *token = (sc_token){start, (uint32_t)(at - start), .kind = SC_TOKEN_STRING, .is_formatted = is_formatted};
    return in->is_broken ? at : at + quotes;
}

static const char *read_token(sc_tokenizer *in, const char *at, sc_token *token)
{
    const char *end = after_name(at);
    if (starts_string(at, end))
        return read_string(in, at, token, 0);
    uint8_t kind = *at >= '0' && *at <= '9' ? SC_TOKEN_NUMBER : SC_TOKEN_NAME;
    if (end == at) {
        kind = SC_TOKEN_OPERATOR;
        end += 1 + (at[1] == '=' && strchr("=!<>:+-*/%&|^@", *at));
    }
    *token = (sc_token){at, (uint32_t)(end - at), .kind = kind};
    return end;
}

static const char *read_indent(sc_tokenizer *in, const char *at)
{
    enum { TAB = 8 };
    for (in->indent = 0;; at++) {
        if (*at == ' ')
            in->indent++;
        else if (*at == '\t')
            in->indent += TAB - in->indent % TAB;
        else if (*at == '\f')
            in->indent = 0;
        else
            return at;
    }
}

bool sc_next_line(sc_tokenizer *in)
{
    const char *at = read_indent(in, in->at);
    in->start = in->at;
    unsigned depth = 0;
    in->line.count = 0;
    while (*at && !in->is_broken) {
        if (*at == ' ' || *at == '\t' || *at == '\f') {
            at++;
        } else if (*at == '#') {
            at += strcspn(at, "\r\n");
        } else if (*at == '\\') {
            at++;
            at += *at == '\r';
            at += *at == '\n';
        } else if (*at == '\n' || *at == '\r') {
            at = in->line.count ? at + 1 : read_indent(in, at + 1);
            if (!depth && in->line.count)
                break;
        } else {
            sc_token token;
            char first = *at;
            at = read_token(in, at, &token);
            depth -= depth && (first == ')' || first == ']' || first == '}');
            token.depth = (uint16_t)depth;
            depth += first == '(' || first == '[' || first == '{';
            in->is_broken |= depth > SC_MAX_PYTHON_NESTING;
            /* What goes on for longer is a generated table. */
            if (in->line.count < SC_MAX_PYTHON_TOKENS)
                SC_PUSH(in->arena, in->line, token);
        }
    }
    in->at = at;
    in->is_broken |= depth > 0;
    SC_PUSH(in->arena, in->line, {.text = ""});
    return --in->line.count && !in->is_broken;
}

const char *sc_token_text(sc_arena *arena, const sc_token *token)
{
    return sc_dup_n(arena, token->text, token->size);
}

void *sc_look_up(const sc_map *map, const sc_token *name)
{
    char text[UINT8_MAX];
    if (!map->count || name->kind != SC_TOKEN_NAME || name->size >= sizeof text)
        return NULL;
    *(char *)mempcpy(text, name->text, name->size) = '\0';
    return sc_map_get(map, text);
}

const sc_token *sc_after_brackets(const sc_token *open)
{
    const sc_token *at = open + 1;
    while (at->kind && at->depth > open->depth)
        at++;
    return at + (at->kind != SC_TOKEN_END);
}
