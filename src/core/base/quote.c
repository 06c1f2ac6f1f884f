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

/* How far the text is UTF-8; with `printable`, how far it has no control character either. */
static size_t valid_span(const char *text, bool printable)
{
    size_t span = 0;
    uint32_t code;
    for (size_t size; (size = decode(text + span, &code)) && code && !(printable && is_control(code));)
        span += size;
    return span;
}

static const char *put_escaped(sc_buffer *buffer, const char *text, bool printable)
{
    for (size_t span; text[span = valid_span(text, printable)]; text += span + 1)
        sc_putf(buffer, "%.*s\\x%02x", (int)span, text, (uint8_t)text[span]);
    sc_put(buffer, text);
    return sc_buffer_text(buffer);
}

void sc_put_printable(sc_buffer *buffer, const char *text)
{
    put_escaped(buffer, text, true);
}

void sc_put_printable_json(sc_buffer *buffer, const char *json)
{
    while (*json) {
        size_t span = valid_span(json, true);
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
    return text[valid_span(text, false)] ? put_escaped(&(sc_buffer){arena}, text, false) : text;
}

const char *sc_shell_word(sc_arena *arena, const char *text)
{
    if (*text && !text[strspn(text, WORD_CHARACTERS ":+,@%=")])
        return text;
    /* Only the $'...' form can spell a byte that must not be printed. */
    bool printable = !text[valid_span(text, true)];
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
    return put_escaped(&(sc_buffer){arena}, sc_format(arena, "'%s'", text), true);
}

const char *sc_uri_path(sc_arena *arena, const char *path)
{
    sc_buffer uri = {.arena = arena};
    sc_put(&uri, path[0] == '/' ? "file://" : "");
    for (; *path; path++)
        sc_putf(&uri, strchr(WORD_CHARACTERS, *path) ? "%c" : "%%%02X", (uint8_t)*path);
    return sc_buffer_text(&uri);
}
