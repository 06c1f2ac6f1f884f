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

static void make_relative(sc_arena *arena, const symcheck_report *report, sc_value *value)
{
    value->text = sc_relative_text(arena, report, value->text);
    SC_EACH (member, value->members)
        make_relative(arena, report, member->value);
}

sc_value *sc_relative_sections(sc_arena *arena, const symcheck_report *report)
{
    sc_value *sections = sc_value_copy(arena, report->sections), *stack = sc_get(sections, "stack");
    if (stack)
        make_relative(arena, report, stack);
    return sections;
}

/* "ptxas: 12.9.86 at PATH, from ..." tells its version; one that has none is left to the whole stack. */
static sc_strings items_of(sc_arena *arena, const sc_value *part, bool versions_only)
{
    sc_strings items = {0};
    SC_EACH (member, part->members) {
        sc_strings inner = member->value->text ? sc_list_of(arena, member->value->text)
                                               : items_of(arena, member->value, false);
        const char *text = sc_join(arena, inner, ", "), *place = strstr(text, " at ");
        if (!*text || (versions_only && !isdigit((unsigned char)*text)))
            continue;
        text = versions_only && place ? sc_dup_n(arena, text, (size_t)(place - text)) : text;
        SC_PUSH(arena, items,
                member->key && !sc_equal(member->key, "arch") && !sc_equal(member->key, "source") &&
                        !sc_equal(member->key, "os")
                    ? sc_format(arena, "%s %s", member->key, text)
                    : text);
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

void sc_put_short_stack(sc_buffer *out, const sc_value *stack)
{
    static const struct {
        const char *name;
        size_t lines;
        bool versions_only;
    } parts[] = {{"environment", 2},    {"system", 2},  {"driver", 3},   {"packages", 6},
                 {"compiler", 4, true}, {"runtime", 3}, {"flavours", 2}, {"variables", 2}};
    sc_put(out, "stack, in short; --verbose shows all of it:\n");
    for (size_t i = 0; i < SC_COUNT(parts); i++) {
        const sc_value *part = sc_get(stack, parts[i].name);
        sc_strings items = part ? items_of(out->arena, part, parts[i].versions_only) : (sc_strings){0};
        if (items.count)
            put_wrapped(out, parts[i].name, items, parts[i].lines);
    }
}
