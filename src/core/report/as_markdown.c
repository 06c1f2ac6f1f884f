#include "core/report/writers.h"

#include <ctype.h>

/* GitHub takes 65,536 characters in a comment. */
enum { LONGEST_BLOCK = 24000, MOST_MACHINES = 40, MOST_ROWS = 12, LONGEST_CELL = 600 };

/* A backslash makes any punctuation plain. */
static void put_plain(sc_buffer *out, const char *text)
{
    sc_buffer printable = {.arena = out->arena};
    sc_put_printable(&printable, text);
    for (const char *at = sc_buffer_text(&printable); *at; at++) {
        /* Inside a word, an underscore means nothing. */
        bool is_inner =
            *at == '_' && at != printable.data && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);
        bool is_markup = (strchr("\\`*_[]<>|&~$@#", *at) && !is_inner) || sc_starts(at, "://");
        sc_putf(out, "%s%c", is_markup ? "\\" : "", *at);
    }
}

void sc_put_markdown_row(sc_buffer *out, const char *const *cells)
{
    for (; *cells; cells++) {
        sc_put(out, "| ");
        put_plain(out, strlen(*cells) > LONGEST_CELL ? sc_format(out->arena, "%.*s…", LONGEST_CELL, *cells)
                                                     : *cells);
        sc_put(out, " ");
    }
    sc_put(out, "|\n");
}

/* A fence must be longer than any run of backquotes inside it. */
static void put_block(sc_buffer *out, const char *text)
{
    const char *fence = "```", *cut = "";
    if (strlen(text) > LONGEST_BLOCK) {
        const char *end = memrchr(text, '\n', LONGEST_BLOCK);
        text = sc_dup_n(out->arena, text, end ? (size_t)(end + 1 - text) : 0);
        cut = "… and more, which --format text shows\n";
    }
    while (strstr(text, fence))
        fence = sc_format(out->arena, "%s`", fence);
    if (*text || *cut)
        sc_putf(out, "\n%stext\n%s%s%s\n", fence, text, cut, fence);
}

void sc_render_markdown(sc_buffer *out, const symcheck_report *report)
{
    sc_arena *arena = out->arena;
    const char *change = sc_get_text(report->change, "summary"),
               *verdict = sc_verdict_text(arena, report, false);
    sc_put(out, "## symcheck ");
    put_plain(out, change ? sc_format(arena, "%s: %s", sc_verdict_word(report, false), change) : verdict);
    sc_put(out, "\n\n");
    sc_strings details = sc_get_strings(arena, report->change, "details");
    if (change) {
        put_plain(out, verdict);
        sc_put(out, "\n\n");
    }
    SC_EACH (line, details) {
        sc_put(out, "- ");
        put_plain(out, *line);
        sc_put(out, line == &SC_LAST(details) ? "\n\n" : "\n");
    }
    bool has_table = sc_get(report->sections, "support") || sc_get(report->sections, "machines");
    if (sc_get(report->sections, "support"))
        sc_put_support(out, report->sections, true);
    sc_fleet_rows rows = sc_fleet_rows_of(arena, report);
    sc_put(out, rows.count ? "| Result | Count | Machines |\n|---|---|---|\n" : "");
    for (size_t i = 0; i < SC_MIN(rows.count, MOST_ROWS); i++) {
        sc_strings machines = rows.at[i].machines;
        sc_put_markdown_row(out, (const char *[]){rows.at[i].result, sc_format(arena, "%zu", machines.count),
                                                  sc_join_some(arena, machines, MOST_MACHINES), NULL});
    }
    sc_buffer findings = {.arena = arena}, sections = {.arena = arena};
    sc_put_findings(&findings, report, false);
    put_block(out, sc_buffer_text(&findings));
    /* A bug report needs the whole stack. */
    if (!has_table)
        sc_put_sections(&sections, report, true);
    put_block(out, sc_buffer_text(&sections));
    sc_put(out, "\nChecked by symcheck " SC_VERSION ".\n");
}
