#include "environment/rules/rules.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"

#include <errno.h>

#define DELETED " (deleted)"

void sc_report_mapped(symcheck_report *report, const sc_target *target, const char *maps)
{
    sc_arena *arena = report->arena;
    sc_value *rows = sc_set_new(report->sections, "mapped", SC_ARRAY);
    sc_map seen = {0}, families = {0};
    SC_EACH (line, sc_words(arena, maps, "\n")) {
        const char *shown = strchr(*line, '/');
        if (!shown || !sc_map_add(arena, &seen, shown, shown))
            continue;
        bool deleted = sc_ends(shown, DELETED);
        const char *path = sc_dup_n(arena, shown, strlen(shown) - (deleted ? strlen(DELETED) : 0));
        if (!sc_is_stack_library(target, sc_basename(path)))
            continue;
        sc_value *row = sc_set_new(rows, NULL, SC_OBJECT);
        sc_set_text(row, "path", path);
        if (deleted) {
            sc_set_boolean(row, "deleted", true);
            sc_report_add(report, &sc_cause_mapped_library_deleted, SC_MAY_FAIL, path, NULL);
        }
        sc_strings *copies = SC_MAP_ENTRY(arena, &families, sc_library_stem(arena, path), sc_strings);
        SC_PUSH(arena, *copies, shown);
    }
    SC_EACH (name, sc_map_keys(arena, &families)) {
        const sc_strings *copies = sc_map_get(&families, *name);
        if (copies->count > 1)
            sc_report_add(report, &sc_cause_several_copies_mapped, SC_MAY_FAIL, *name,
                          SC_FACTS({"copies", .list = *copies}));
    }
    report->summary = sc_format(arena, "the process has mapped %s",
                                sc_counted(arena, rows->members.count, "CUDA or runtime library"));
}

void sc_report_process(symcheck_report *report, const sc_target *target, long pid)
{
    sc_arena *arena = report->arena;
    sc_bytes maps;
    int error = sc_file_read(arena, sc_format(arena, "/proc/%ld/maps", pid), SC_MAX_TEXT_SIZE, SC_COPY_FILE,
                             &maps, NULL);
    const char *problem =
        error && error != ENOENT ? sc_file_error_text(arena, error) : "there is no such running program";
    if (maps.size)
        sc_report_mapped(report, target, (const char *)maps.data);
    else
        sc_report_bad_input(report, sc_format(arena, "process %ld", pid), problem);
}
