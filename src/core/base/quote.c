#include "core/base/text.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

/* The length of the UTF-8 sequence at `text`, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t size = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    *code &= 0x7FU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3FU);
    }
    return *code >= smallest[size] && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff) ? size : 0;
}

/* C0 and C1 controls, line separators, and the marks that reorder text. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t printable_span(const char *text)
{
    size_t span = 0;
    uint32_t code;
    for (size_t size; (size = decode(text + span, &code)) && !is_control(code);)
        span += size;
    return span;
}

void sc_put_printable(sc_buffer *buffer, const char *text)
{
    while (*text) {
        size_t span = printable_span(text);
        sc_append(buffer, text, span);
        text += span;
        if (*text)
            sc_putf(buffer, "\\x%02x", (uint8_t)*text++);
    }
}

void sc_put_printable_json(sc_buffer *buffer, const char *json)
{
    while (*json) {
        size_t span = printable_span(json);
        span += strspn(json + span, "\n");
        sc_append(buffer, json, span);
        json += span;
        uint32_t code;
        if (!span) {
            json += decode(json, &code);
            sc_putf(buffer, "\\u%04x", code);
        }
    }
}

const char *sc_valid_utf8(sc_arena *arena, const char *text)
{
    sc_buffer valid = {.arena = arena};
    const char *rest = text;
    uint32_t code;
    for (const char *at = text; *at;) {
        size_t size = decode(at, &code);
        if (!size) {
            sc_putf(&valid, "%.*s\\x%02x", (int)(at - rest), rest, (uint8_t)*at);
            rest = at + 1;
        }
        at += size ? size : 1;
    }
    if (rest == text)
        return text;
    sc_put(&valid, rest);
    return valid.data;
}

const char *sc_shell_word(sc_arena *arena, const char *text)
{
    if (*text && !text[strspn(text, WORD_CHARACTERS ":+,@%=")])
        return text;
    /* Only the $'...' form can spell a byte that must not be printed. */
    bool printable = !text[printable_span(text)];
    sc_buffer word = {.arena = arena};
    sc_put(&word, printable ? "'" : "$'");
    for (; *text; text++) {
        if (printable && *text == '\'')
            sc_put(&word, "'\\''");
        else if (!printable && (*text < ' ' || *text > '~' || strchr("'\\!", *text)))
            sc_putf(&word, "\\%03o", (uint8_t)*text);
        else
            sc_append(&word, text, 1);
    }
    sc_put(&word, "'");
    return word.data;
}

const char *sc_powershell_word(sc_arena *arena, const char *text)
{
    /* It takes typographic quotes for plain ones. Each is written twice. */
    SC_EACH (quote, SC_STRINGS("'", "\u2018", "\u2019", "\u201a", "\u201b"))
        text = sc_replace(arena, text, *quote, sc_format(arena, "%s%s", *quote, *quote));
    sc_buffer word = {.arena = arena};
    sc_put_printable(&word, sc_format(arena, "'%s'", text));
    return word.data;
}

const char *sc_uri_path(sc_arena *arena, const char *path)
{
    sc_buffer uri = {.arena = arena};
    sc_put(&uri, path[0] == '/' ? "file://" : "");
    for (; *path; path++)
        sc_putf(&uri, strchr(WORD_CHARACTERS, *path) ? "%c" : "%%%02X", (uint8_t)*path);
    return sc_buffer_text(&uri);
}
