#include "core/report/writers.h"

static void put_line(sc_buffer *out, const char *text)
{
    sc_put_printable(out, text);
    sc_put(out, "\n");
}

void sc_render_constraints(sc_buffer *out, const symcheck_report *report)
{
    sc_arena *arena = out->arena;
    SC_EACH (change, sc_get_members(report->sections, "changes")) {
        const char *name = sc_get_text(change->value, "package"), *from = sc_get_text(change->value, "from"),
                   *to = sc_get_text(change->value, "to");
        if (!to || sc_equal(from, to))
            put_line(out, sc_format(arena, "# %s %s", to ? "reinstall" : "remove", name));
        else
            put_line(out, sc_format(arena, "%s==%s%s", name, to, from ? "" : "  # new: require it too"));
    }
    SC_EACH (finding, report->findings)
        if (sc_fails(report, *finding))
            put_line(out, sc_format(arena, "# not mended: %s", (*finding)->prose.shown.message));
}
