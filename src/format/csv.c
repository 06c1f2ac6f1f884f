#include "format/csv.h"

#include <string.h>

/* RFC 4180, but that a quote never runs past its line: one that is not closed would hide the rows after it.
 */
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
        SC_PUSH(arena, rows, {(size_t)(line - lines.at) + 1, cells_of(arena, *line, separator)});
    }
    return rows;
}
