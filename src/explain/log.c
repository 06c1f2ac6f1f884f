#include "explain/log.h"

#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "format/compressed.h"

#include <ctype.h>

/* As in a log that was copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"

enum { ESCAPE = 0x1b, LONGEST_PREFIX = 96, LONGEST_NAME = 4096, NARROWEST_WRAP = 40 };

static bool is_blank(char byte)
{
    return (unsigned char)byte <= ' ';
}

/* In place. Returns the new length. */
static size_t drop_escapes(char *line, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++) {
        if (line[at] == ESCAPE && at + 1 < size && line[at + 1] == '[') {
            for (at += 2; at < size && (line[at] < '@' || line[at] > '~');)
                at++;
        } else if (at + 1 < size && memcmp(line + at, NO_BREAK_SPACE, 2) == 0) {
            line[kept++] = ' ';
            at++;
        } else if (line[at] != '\r') {
            line[kept++] = (char)(is_blank(line[at]) ? ' ' : line[at]);
        }
    }
    line[kept] = '\0';
    return kept;
}

/* "[rank3]:", "(worker pid=7)", "[2026-01-02 10:00:00]". A list of symbols begins with "[ ". */
static size_t bracketed(const char *text)
{
    if ((*text != '[' && *text != '(') || text[1] == ' ')
        return 0;
    size_t size = 1;
    bool digit = false;
    for (; text[size] && text[size] != (*text == '[' ? ']' : ')') && size < LONGEST_PREFIX; size++)
        digit |= isdigit((unsigned char)text[size]) != 0;
    if (!text[size] || size == LONGEST_PREFIX || !(digit || isupper((unsigned char)text[1])))
        return 0;
    return size + 1 + (text[size + 1] == ':');
}

/* A date, a time, srun's "3:", a log level, or the margin of pytest, Docker Compose and Kubernetes. */
static size_t stamped(const char *text)
{
    static const char *const words[] = {"E ",    "| ",       "- ",     "stderr F ", "stdout F ",
                                        "INFO ", "WARNING ", "ERROR ", "DEBUG "};
    for (size_t i = 0; i < SC_COUNT(words); i++)
        if (text[0] == words[i][0] && sc_starts(text, words[i]))
            return strlen(words[i]);
    size_t size = isdigit((unsigned char)*text) ? strspn(text, "0123456789-:.,/TZ+") : 0;
    return size && text[size] == ' ' && strcspn(text, ":-") < size ? size : 0;
}

static const char *without_prefix(const char *text)
{
    for (;;) {
        text += strspn(text, " ");
        size_t size = bracketed(text);
        size = size ? size : stamped(text);
        if (!size)
            return text;
        text += size;
    }
}

static bool is_warning(const char *line, size_t width)
{
    sc_bytes start = {(const uint8_t *)line, SC_MIN(width, LONGEST_PREFIX)};
    return memchr(line, 'W', start.size) && (sc_holds(start, "WARN") || sc_holds(start, "Warning:"));
}

sc_log sc_log_read(sc_arena *arena, sc_bytes raw)
{
    raw = sc_decompress(arena, raw, SC_MAX_TEXT_SIZE + 1);
    if (raw.size > SC_MAX_TEXT_SIZE)
        sc_fail(arena, "the log is larger than 256 MiB; give its first part, as with `head -c`");
    sc_bytes text = sc_decode_text(arena, raw);
    sc_log log = {0};
    size_t lines = 1, size = 0;
    for (size_t at = 0; at < text.size; at++)
        lines += text.data[at] == '\n';
    log.lines = sc_alloc(arena, lines, sizeof *log.lines);
    char *squashed = sc_alloc(arena, text.size + 1, 1);
    for (size_t at = 0; at < text.size; log.count++) {
        char *line = (char *)text.data + at;
        const char *end = memchr(line, '\n', text.size - at);
        size_t length = end ? (size_t)(end - line) : text.size - at, width = drop_escapes(line, length);
        const char *own = without_prefix(line);
        log.lines[log.count] = (sc_log_line){own, (uint32_t)size, (uint32_t)width, is_warning(line, width)};
        log.wrap = width > log.wrap ? width : log.wrap;
        for (; *own; own++)
            if (*own != ' ')
                squashed[size++] = *own;
        at += length + 1;
    }
    size_t widest = 0;
    for (size_t i = 0; i < log.count; i++)
        widest += log.lines[i].width == log.wrap;
    /* One line is always the longest; it takes two to show a margin, or a width that a terminal has. */
    log.wrap = log.wrap >= NARROWEST_WRAP && (widest > 1 || log.wrap % 20 == 0) ? log.wrap : 0;
    log.squashed = (sc_bytes){(const uint8_t *)squashed, size};
    return log;
}

size_t sc_log_line_at(const sc_log *log, size_t at)
{
    size_t low = 0, high = log->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(log->lines[middle].start <= at ? &low : &high) = middle;
    }
    return low;
}

const char *sc_log_name_at(sc_arena *arena, const sc_log *log, size_t at)
{
    sc_buffer name = {.arena = arena};
    size_t line = sc_log_line_at(log, at);
    const char *text = at < log->squashed.size ? log->lines[line].text : "";
    for (size_t skipped = log->lines[line].start; *text && (skipped < at || *text == ' '); text++)
        skipped += *text != ' ';
    for (;;) {
        size_t size = strcspn(text, " ,'\"`():[]\\");
        sc_append(&name, text, SC_MIN(size, LONGEST_NAME));
        if (text[size] || log->lines[line].width != log->wrap || ++line == log->count ||
            name.size >= LONGEST_NAME || log->lines[line].start == log->lines[line - 1].start)
            return sc_buffer_text(&name);
        text = log->lines[line].text;
    }
}

const char *sc_squash(sc_arena *arena, const char *text)
{
    return sc_join(arena, sc_words(arena, text, " "), "");
}
