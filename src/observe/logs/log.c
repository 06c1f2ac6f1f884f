#include "observe/logs/log.h"

#include "core/base/limits.h"

#include <ctype.h>

/* As in a log that was copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define UTF8_MARK "\xef\xbb\xbf"

enum { ESCAPE = 0x1b, MARK_SIZE = 2 };
enum { LONGEST_PREFIX = 96, NARROWEST_WRAP = 40, LONGEST_PIECE = 2048 };
/* A window's context holds a traceback before a message, and a list of symbols after it. */
enum { WINDOW_SIZE = 1 << 20, CONTEXT_SIZE = 1 << 16, WINDOW_LINES = 1 << 15, CONTEXT_LINES = 1 << 10 };

struct sc_log_reader {
    sc_arena *arena;
    sc_stream *stream;
    char *raw, *text, *squashed;
    size_t raw_size, total_size;
    char utf16_mark[MARK_SIZE];
    bool has_ended;
    sc_log_line opening; /* the number of the window's first line, and whether the piece before it was cut */
    sc_log log;
};

/* Returns the length without colours. */
static size_t copy_plain(char *to, const char *line, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++) {
        if (line[at] >= ' ' && line[at] <= '~') {
            to[kept++] = line[at];
        } else if (line[at] == ESCAPE && at + 1 < size && line[at + 1] == '[') {
            for (at += 2; at < size && (line[at] < '@' || line[at] > '~');)
                at++;
        } else if (at + 1 < size && memcmp(line + at, NO_BREAK_SPACE, 2) == 0) {
            to[kept++] = ' ';
            at++;
        } else if (at + 2 < size && memcmp(line + at, "\xe2\x80", 2) == 0 && (line[at + 2] & 0xfe) == 0x98) {
            /* gcc's quotation marks in a UTF-8 locale. */
            to[kept++] = '\'';
            at += 2;
        } else if (line[at] != '\r') {
            to[kept++] = (char)((unsigned char)line[at] < ' ' ? ' ' : line[at]);
        }
    }
    to[kept] = '\0';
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
    if (!text[size] || size == LONGEST_PREFIX ||
        !(digit || isupper((unsigned char)text[1]) || sc_starts(text, "[pod/")))
        return 0;
    return size + 1 + (text[size + 1] == ':');
}

/* A date, a time, srun's "3:", a log level, or the margin of pytest, Docker Compose, Kubernetes and CI. */
static size_t stamped(const char *text)
{
    static const char *const words[] = {
        "E ",       "| ",     "- ",     "stderr F ", "stdout F ", "<stderr>:", "<stdout>:", "INFO ",
        "WARNING ", "ERROR ", "DEBUG ", "##[error]", "00O ",      "00E ",      "01O ",      "01E "};
    for (size_t i = 0; i < SC_COUNT(words); i++)
        if (text[0] == words[i][0] && sc_starts(text, words[i]))
            return strlen(words[i]);
    size_t size = isdigit((unsigned char)*text) ? strspn(text, "0123456789-:.,/TZ+") : 0;
    return size && text[size] == ' ' && strcspn(text, ":-") < size ? size : 0;
}

/* What collects a log puts its own words in front: Docker, buildx, Compose, the journal, or any before
 * torch's rank. */
static size_t collected(const char *text)
{
    static const char rank[] = "[rank", docker[] = "{\"log\":";
    if (sc_starts(text, docker))
        return strlen(docker) + strspn(text + strlen(docker), " \"");
    size_t word = strcspn(text, " "), spaces = strspn(text + word, " "), size = strnlen(text, LONGEST_PREFIX);
    if (*text == '#' && isdigit((unsigned char)text[1]) && isdigit((unsigned char)text[word + spaces]))
        return word + spaces + strspn(text + word + spaces, "0123456789.");
    if (word && isdigit((unsigned char)text[word - 1]) && isalpha((unsigned char)*text) &&
        sc_starts(text + word + spaces, "| "))
        return word + spaces;
    const char *end = word == strlen("Jan") && isdigit((unsigned char)text[word + spaces])
                          ? memmem(text, size, "]: ", 3)
                          : NULL;
    if (end && sc_glob("[A-Z][a-z][a-z] *[0-9] [0-9][0-9]:[0-9][0-9]:*", text))
        return (size_t)(end - text) + strlen("]:");
    end = memmem(text, size, rank, strlen(rank));
    return end && sc_starts(end + strlen(rank) + strspn(end + strlen(rank), "0123456789"), "]:")
               ? (size_t)(end - text)
               : 0;
}

/* `gh run view --log` puts the job and the step in front, each with a tab, and then the time. */
static size_t job_and_step(const char *raw, size_t size)
{
    const char *job = memchr(raw, '\t', size),
               *step = job ? memchr(job + 1, '\t', size - (size_t)(job + 1 - raw)) : NULL;
    return step && memmem(step, size - (size_t)(step - raw), "Z ", 2) ? (size_t)(step + 1 - raw) : 0;
}

static const char *without_prefix(const char *text)
{
    text += sc_starts(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    text += collected(text);
    for (;;) {
        text += strspn(text, " ");
        size_t size = bracketed(text);
        size = size ? size : stamped(text);
        if (!size)
            return text;
        text += size;
    }
}

sc_log_reader *sc_log_open(sc_arena *arena, sc_stream *stream)
{
    return SC_CLONE(arena, sc_log_reader, arena, stream, .raw = sc_alloc(arena, WINDOW_SIZE, 1),
                    .text = sc_alloc(arena, WINDOW_SIZE + WINDOW_LINES, 1),
                    .squashed = sc_alloc(arena, WINDOW_SIZE + 1, 1), .opening.number = 1,
                    .log.lines = sc_alloc(arena, WINDOW_LINES, sizeof(sc_log_line)));
}

static void read_encoding(sc_log_reader *reader)
{
    char *start = reader->raw;
    reader->raw_size = sc_stream_read(reader->stream, start, MARK_SIZE);
    /* Without a mark, UTF-16 shows by the zero beside its first letter. */
    if (reader->raw_size == MARK_SIZE && !start[0] != !start[1] && (start[0] | start[1]) > 0) {
        memcpy(reader->utf16_mark, start[0] ? "\xff\xfe" : "\xfe\xff", MARK_SIZE);
        start[0] = (char)(start[0] | start[1]);
        reader->raw_size = 1;
    } else if (sc_has_utf16_mark((sc_bytes){(const uint8_t *)start, reader->raw_size})) {
        memcpy(reader->utf16_mark, start, MARK_SIZE);
        reader->raw_size = 0;
    }
}

static void fill_window(sc_log_reader *reader)
{
    /* Two bytes of UTF-16 become three at most, so there is room for twice a part. */
    while (!reader->has_ended && WINDOW_SIZE - reader->raw_size >= (size_t)2 * CONTEXT_SIZE) {
        size_t mark_size = *reader->utf16_mark ? MARK_SIZE : 0;
        char *part = memcpy(reader->raw + reader->raw_size, reader->utf16_mark, mark_size);
        size_t size = mark_size + sc_stream_read(reader->stream, part + mark_size, CONTEXT_SIZE);
        if ((reader->total_size += size) > SC_MAX_LOG_SIZE)
            sc_fail(reader->arena, SC_LOG_TOO_LARGE);
        reader->has_ended = size < mark_size + CONTEXT_SIZE;
        if (mark_size) {
            sc_arena *scratch = sc_scratch(reader->arena);
            sc_bytes text = sc_decode_text(scratch, (sc_bytes){(const uint8_t *)part, size});
            memcpy(part, text.data, size = text.size);
            sc_arena_release(scratch);
        }
        reader->raw_size += size;
    }
}

/* A progress bar ends its lines with a carriage return alone. Returns the length with the line's end. */
static size_t piece_size(const char *start, size_t left)
{
    size_t size = SC_MIN(left, LONGEST_PIECE);
    const char *end = memchr(start, '\n', size),
               *carriage = memchr(start, '\r', end ? (size_t)(end - start) : size);
    if (carriage && start + left > carriage + 1 && carriage[1] != '\n' && carriage[1] != '\r')
        end = carriage;
    return end ? (size_t)(end - start) + 1 : size;
}

/* Returns how much of the window's bytes the lines hold. */
static size_t split_lines(sc_log_reader *reader)
{
    sc_log *log = &reader->log;
    char *text = reader->text, *squashed = reader->squashed;
    size_t at = 0, size = 0, number = reader->opening.number;
    bool is_rest = reader->opening.is_cut;
    bool has_only_returns =
        reader->has_ended && reader->total_size < WINDOW_SIZE && !memchr(reader->raw, '\n', reader->raw_size);
    for (log->count = 0; at < reader->raw_size && log->count < WINDOW_LINES; log->count++) {
        size_t length = piece_size(reader->raw + at, reader->raw_size - at);
        char last = reader->raw[at + length - 1];
        size_t width = copy_plain(text, reader->raw + at, length - (last == '\n'));
        const char *own =
            is_rest ? text : without_prefix(text + SC_MIN(job_and_step(reader->raw + at, length), width));
        is_rest = length == LONGEST_PIECE && last != '\n' && last != '\r';
        log->lines[log->count] =
            (sc_log_line){text, own, number, (uint32_t)size, (uint32_t)at, (uint32_t)width, is_rest};
        for (; *own; own++) {
            squashed[size] = *own;
            size += *own != ' ';
        }
        number += last == (has_only_returns ? '\r' : '\n');
        text += width + 1;
        at += length;
    }
    squashed[size] = '\0';
    log->squashed = (sc_bytes){(const uint8_t *)reader->squashed, size};
    return at;
}

/* One line is always the longest. It takes two that differ to show a margin, or a width that a terminal has.
 */
static size_t wrap_of(const sc_log *log)
{
    const sc_log_line *widest = log->lines;
    bool has_equal = false;
    for (const sc_log_line *line = log->lines; line < log->lines + log->count; line++) {
        if (line->width > widest->width) {
            widest = line;
            has_equal = false;
        } else if (line->width == widest->width && !has_equal) {
            has_equal = !sc_equal(line->text, widest->text);
        }
    }
    return widest->width >= NARROWEST_WRAP && (has_equal || widest->width % 20 == 0) ? widest->width : 0;
}

static bool is_context(const sc_log *log, size_t from, size_t to, size_t raw_end)
{
    return to - from <= CONTEXT_LINES && raw_end - log->lines[from].raw_start <= CONTEXT_SIZE;
}

/* Drops all before the context of the next window. */
static void slide(sc_log_reader *reader)
{
    sc_log *log = &reader->log;
    size_t kept = log->end;
    while (kept > 1 && is_context(log, kept - 1, log->end, log->lines[log->end].raw_start))
        kept--;
    reader->opening = (sc_log_line){.number = log->lines[kept].number, .is_cut = log->lines[kept - 1].is_cut};
    reader->raw_size -= log->lines[kept].raw_start;
    memmove(reader->raw, reader->raw + log->lines[kept].raw_start, reader->raw_size);
    log->first = log->end - kept;
}

const sc_log *sc_log_next(sc_log_reader *reader)
{
    sc_log *log = &reader->log;
    if (reader->has_ended && log->end == log->count)
        return NULL;
    bool is_first = !log->count;
    if (is_first)
        read_encoding(reader);
    else
        slide(reader);
    fill_window(reader);
    log->is_zip = is_first && sc_begins((sc_bytes){(const uint8_t *)reader->raw, reader->raw_size}, "PK\3\4");
    size_t used = split_lines(reader);
    log->end = log->count;
    if (!reader->has_ended || used < reader->raw_size)
        while (is_context(log, log->end - 1, log->count, used))
            log->end--;
    log->wrap = wrap_of(log);
    return log;
}

const char *sc_log_text_at(const sc_log_line *line, size_t at)
{
    const char *text = line->text;
    for (size_t passed = line->start; *text && (passed < at || *text == ' '); text++)
        passed += *text != ' ';
    return text;
}

bool sc_log_goes_on(const sc_log *log, const sc_log_line *line)
{
    return line >= log->lines && line + 1 < log->lines + log->count &&
           (line->is_cut || (log->wrap && line->width == log->wrap));
}
