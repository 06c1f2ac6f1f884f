#include "core/report/report.h"

#include <ctype.h>

enum { MOST_IN_A_LINE = 4, MOST_LINES = 8 };

typedef struct filling {
    const char *at;
    const sc_finding *finding;
    sc_audience audience;
    sc_buffer out;
} filling;

static void put_items(sc_buffer *out, sc_strings items, const char *separator)
{
    SC_EACH (item, items) {
        sc_put(out, item == items.at ? "" : separator);
        sc_put_printable(out, *item);
    }
}

static void put_lines(sc_buffer *out, sc_strings items)
{
    sc_put(out, "  ");
    put_items(out, (sc_strings){items.at, SC_MIN(items.count, MOST_LINES)}, "\n  ");
    if (items.count > MOST_LINES)
        sc_putf(out, "\n  and %zu more", items.count - MOST_LINES);
}

static void put_fact(sc_buffer *out, sc_strings items, const char *style)
{
    sc_arena *arena = out->arena;
    if (*style == '#')
        sc_put(out, sc_counted(arena, items.count, style + 1));
    else if (*style == '|')
        sc_put(out, sc_split(arena, style + 1, "|").at[items.count > 1]);
    else if (sc_equal(style, ":base"))
        sc_put_printable(out, sc_basename(items.at[0]));
    else if (sc_equal(style, ":sh"))
        SC_EACH (item, items)
            sc_putf(out, "%s%s", item == items.at ? "" : " ", sc_shell_word(arena, *item));
    else if (sc_equal(style, ":path"))
        sc_put(out, sc_shell_word(arena, sc_join(arena, items, ":")));
    else if (sc_equal(style, ":ps"))
        sc_put(out, sc_powershell_word(arena, sc_join(arena, items, ";")));
    else if (sc_equal(style, ":chain"))
        put_items(out, items, " -> ");
    else if (sc_equal(style, ":arrows"))
        put_items(out, items, " → ");
    else if (sc_equal(style, ":all"))
        put_items(out, items, ", ");
    else if (sc_equal(style, ":each"))
        put_items(out, items, "\n");
    else if (sc_equal(style, ":lines"))
        put_lines(out, items);
    else
        sc_put_printable(out, sc_join_some(arena, items, MOST_IN_A_LINE));
}

static void put_option(sc_buffer *out, const char *name, sc_audience audience)
{
    if (audience == SC_PYTHON_CALLER) {
        sc_putf(out, "%s=", name);
    } else if (audience == SC_COMMAND_USER) {
        sc_put(out, sc_equal(name, "libs")
                        ? "-L"
                        : sc_format(out->arena, "--%s", sc_replace(out->arena, name, "_", "-")));
    } else {
        sc_put(out, "the setting SYMCHECK_");
        for (name = sc_equal(name, "target") ? "snapshot" : name; *name; name++)
            sc_putf(out, "%c", toupper((unsigned char)*name));
    }
}

static bool take(filling *job, const char *mark)
{
    bool there = sc_starts(job->at, mark);
    job->at += there ? strlen(mark) : 0;
    return there;
}

/* After the opening brace. Returns whether the finding has the fact. */
static bool fill_field(filling *job)
{
    sc_arena *arena = job->out.arena;
    bool is_silent = take(job, "?");
    const char *name = sc_until(arena, job->at, ":#|}"),
               *style = sc_until(arena, job->at + strlen(name), "}");
    job->at += strlen(name) + strlen(style) + strlen("}");
    if (sc_starts(name, "--")) {
        put_option(&job->out, name + strlen("--"), job->audience);
        return true;
    }
    sc_fact fact =
        sc_equal(name, "subject") ? (sc_fact){name, job->finding->subject} : sc_fact_of(job->finding, name);
    if (fact.name && !is_silent)
        put_fact(&job->out, fact.text ? sc_list_of(arena, fact.text) : fact.list, style);
    return fact.name;
}

/* Up to "]]" or the end. Returns whether one of the choices had all its facts. */
static bool fill_choices(filling *job)
{
    bool chosen = false;
    do {
        size_t start = job->out.size;
        bool complete = true;
        while (*job->at && !sc_starts(job->at, "||") && !sc_starts(job->at, "]]")) {
            if (take(job, "[[")) {
                fill_choices(job);
                take(job, "]]");
            } else if (take(job, "{")) {
                complete &= fill_field(job);
            } else {
                sc_append(&job->out, job->at++, 1);
            }
        }
        if (chosen || !complete)
            job->out.size = start;
        chosen |= complete;
    } while (take(job, "||"));
    return chosen;
}

const char *sc_fill_template(const char *template, const sc_finding *finding, sc_audience audience)
{
    filling job = {template, finding, audience, {.arena = finding->arena}};
    return template && fill_choices(&job) ? sc_dup_n(finding->arena, job.out.data, job.out.size) : NULL;
}
