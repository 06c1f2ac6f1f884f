#include "core/format/readers.h"

static sc_strings cells_of(sc_arena *arena, const char *line, char separator)
{
    sc_strings cells = {0};
    sc_buffer cell = {.arena = arena};
    bool is_quoted = false;
    for (const char *at = line;; at++) {
        if (!*at || (*at == separator && !is_quoted)) {
            SC_PUSH(arena, cells, sc_trim(arena, sc_buffer_text(&cell)));
            cell = (sc_buffer){.arena = arena};
        } else if (*at == '"' && !(is_quoted && at[1] == '"')) {
            is_quoted = !is_quoted;
        } else {
            at += *at == '"';
            sc_append(&cell, at, 1);
        }
        if (!*at)
            return cells;
    }
}

static bool leaves_quote_open(const char *line)
{
    bool is_open = false;
    for (; *line; line++)
        is_open ^= *line == '"';
    return is_open;
}

/* A quoted cell may hold line breaks (RFC 4180). But a quote that no cell's end closes stays on its line, or
 * it would hide the rows after it. */
static size_t lines_in_row(sc_strings lines, size_t first)
{
    enum { MOST_LINES = 20 };
    for (size_t i = first + 1;
         leaves_quote_open(lines.at[first]) && i < SC_MIN(lines.count, first + MOST_LINES); i++) {
        const char *quote = strchr(lines.at[i], '"');
        if (quote)
            return leaves_quote_open(lines.at[i]) && strchr(",;\t", quote[1]) ? i + 1 - first : 1;
    }
    return 1;
}

sc_csv sc_csv_read(sc_arena *arena, const char *text)
{
    sc_csv rows = {0};
    sc_strings lines = sc_split(arena, sc_replace(arena, text, "\r\n", "\n"), "\r\n");
    char separator = 0;
    SC_EACH (line, lines) {
        /* Excel names the separator in a line of its own. */
        if (!(*line)[strspn(*line, " \t,;\"")] || sc_glob("sep=?", *line))
            continue;
        const char *mark = strpbrk(*line, ";\t");
        if (!separator)
            separator = *(mark ? mark : ",");
        size_t first = (size_t)(line - lines.at), count = lines_in_row(lines, first);
        SC_PUSH(arena, rows,
                {first + 1, cells_of(arena, sc_join(arena, (sc_strings){line, count}, " "), separator)});
        line += count - 1;
    }
    return rows;
}
