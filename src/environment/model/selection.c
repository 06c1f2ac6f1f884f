#include "environment/model/selection.h"

#include <fnmatch.h>

/* A pattern stands for a whole path, or as in .gitignore for any part of it below `top`, with all that is
 * inside. The report names what it leaves out. */
bool sc_is_excluded(symcheck_report *report, sc_strings patterns, const char *top, const sc_item *item)
{
    const char *below = top && sc_starts(item->name, top) ? item->name + strlen(top) : item->name;
    SC_EACH (pattern, patterns) {
        bool matches =
            sc_glob(*pattern, sc_normalize(report->arena, item->name)) || sc_glob(*pattern, item->place.path);
        for (const char *rest = below; rest && !matches; rest = strchr(rest, '/'))
            matches = fnmatch(*pattern, rest += *rest == '/', FNM_LEADING_DIR) == 0;
        if (matches) {
            sc_report_add(report, &sc_cause_excluded, SC_HARMLESS, *pattern,
                          SC_FACTS({"files", .list = sc_list_of(report->arena, item->name)}))
                ->origin = *pattern;
            return true;
        }
    }
    return false;
}
