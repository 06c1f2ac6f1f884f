#include "core/report/writers.h"

#include <ctype.h>

enum { WIDTH = 110, LABEL_WIDTH = 15 };

const char *sc_relative_text(sc_arena *arena, const symcheck_report *report, const char *text)
{
    const char *const sites[] = {report->real_site, report->site};
    /* After a space, since one of the two may end with the other. */
    for (size_t i = 0; report->site && text && i < SC_COUNT(sites); i++)
        text = sc_replace(arena, sc_format(arena, " %s", text), sc_format(arena, " %s/", sites[i]), " ") + 1;
    return text;
}

/* "ptxas: 12.9.86 at PATH, from ..." tells its version; one that has none is left to the whole stack. */
static sc_strings items_of(sc_arena *arena, sc_members part, bool versions_only)
{
    sc_strings items = {0};
    SC_EACH (member, part) {
        sc_strings inner = member->value->text ? sc_list_of(arena, member->value->text)
                                               : items_of(arena, member->value->members, false);
        const char *text = sc_join(arena, inner, ", "), *place = strstr(text, " at ");
        if (!*text || (versions_only && !isdigit((unsigned char)*text)))
            continue;
        text = versions_only && place ? sc_between(arena, text, place) : text;
        bool needs_name = member->key && !sc_contains(SC_STRINGS("arch", "source", "os"), member->key);
        SC_PUSH(arena, items, needs_name ? sc_format(arena, "%s %s", member->key, text) : text);
    }
    return items;
}

static void put_wrapped(sc_buffer *out, const char *label, sc_strings items, size_t lines)
{
    size_t column = LABEL_WIDTH;
    sc_putf(out, "  %-*s", LABEL_WIDTH - 2, sc_format(out->arena, "%s:", label));
    SC_EACH (item, items) {
        bool is_full = item != items.at && column + 2 + strlen(*item) > WIDTH;
        if (is_full && !--lines) {
            sc_putf(out, " and %td more", items.at + items.count - item);
            break;
        }
        if (is_full)
            sc_putf(out, ",\n%*s", LABEL_WIDTH, "");
        else if (item != items.at)
            sc_put(out, ", ");
        column = (is_full ? LABEL_WIDTH : column + 2) + strlen(*item);
        sc_put_printable(out, *item);
    }
    sc_put(out, "\n");
}

void sc_put_short_stack(sc_buffer *out, const symcheck_report *report)
{
    static const struct {
        const char *name;
        size_t lines;
        bool versions_only;
    } parts[] = {{"environment", 2},    {"system", 2},  {"driver", 3},   {"packages", 6},
                 {"compiler", 4, true}, {"runtime", 3}, {"flavours", 2}, {"variables", 2}};
    sc_put(out, "stack, in short; --verbose shows all of it:\n");
    SC_EACH (row, SC_ALL(parts)) {
        sc_strings items = items_of(out->arena, sc_get_members(sc_get(report->sections, "stack"), row->name),
                                    row->versions_only);
        SC_EACH (item, items)
            *item = sc_relative_text(out->arena, report, *item);
        if (items.count)
            put_wrapped(out, row->name, items, row->lines);
    }
}
