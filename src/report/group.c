#include "report/group.h"

enum { MOST_FILES_NAMED = 4 };

typedef struct folded {
    sc_finding *finding;
    sc_strings files;
    sc_map listed;
} folded;

void sc_fold(symcheck_report *report, sc_map *folds, const sc_finding *finding, sc_strings files)
{
    sc_arena *arena = report->arena;
    const char *key = sc_format(arena, "%s %d %s", finding->shown.code, finding->shown.severity,
                                finding->fold ? finding->fold : finding->shown.message);
    folded *group = sc_map_get(folds, key);
    if (!group) {
        group = sc_copy(arena, &(folded){.finding = sc_report_adopt(report, finding)}, sizeof *group);
        sc_map_set(arena, folds, key, group);
    }
    SC_EACH (name, files)
        if (sc_map_add(arena, &group->listed, *name, name))
            SC_PUSH(arena, group->files, *name);
}

void sc_fold_finish(symcheck_report *report, const sc_map *folds)
{
    sc_arena *arena = report->arena;
    sc_strings keys = sc_map_keys(arena, folds);
    SC_EACH (key, keys) {
        const folded *group = sc_map_get(folds, *key);
        if (group->files.count > 1)
            SC_PUSH(arena, group->finding->details,
                    sc_format(arena, "affects %zu files: %s", group->files.count,
                              sc_join_some(arena, group->files, MOST_FILES_NAMED)));
    }
}
