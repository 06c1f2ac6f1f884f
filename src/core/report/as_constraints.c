#include "core/report/writers.h"

void sc_render_constraints(sc_buffer *out, const symcheck_report *report)
{
    SC_EACH (change, sc_get_members(report->sections, "changes")) {
        const char *name = sc_get_text(change->value, "package"), *from = sc_get_text(change->value, "from"),
                   *to = sc_get_text(change->value, "to");
        if (!to || sc_equal(from, to))
            sc_put_line(out, to ? "# reinstall " : "# remove ", name);
        else
            sc_put_line(out, "",
                        sc_format(out->arena, "%s==%s%s", name, to, from ? "" : "  # new: require it too"));
    }
    SC_EACH (finding, report->findings)
        if (sc_fails(report, *finding))
            sc_put_line(out, "# not mended: ", (*finding)->prose.shown.message);
}
