/* The CUDA and runtime libraries that a running process has really mapped. */
#include "base/limits.h"
#include "commands/doctor.h"

#include <errno.h>

#define DELETED " (deleted)"

static void report_deleted(symcheck_report *report, const char *path)
{
    sc_finding *finding = sc_report_add(report, SC_LIBRARY_DELETED, SYMCHECK_WARNING, path,
                                        "%s was deleted or replaced after the process loaded it", path);
    finding->shown.cause = "the process runs the old copy, and may mix it with new files that it loads later";
    finding->shown.fix = "restart the process";
}

static void report_copies(symcheck_report *report, const char *name, sc_strings paths)
{
    sc_finding *finding = sc_report_add(report, SC_LIBRARY_LOADED_TWICE, SYMCHECK_WARNING, name,
                                        "the process has %zu copies of %s", paths.count, name);
    SC_EACH (path, paths)
        SC_PUSH(report->arena, finding->details, sc_format(report->arena, "  %s", *path));
    finding->shown.cause = "each copy keeps its own state, and a symbol may bind in either";
    finding->shown.fix =
        "install the packages for one CUDA release, and take other toolkits out of LD_LIBRARY_PATH";
}

/* Without its version, and without the hash that auditwheel adds. */
static const char *family_of(sc_arena *arena, const char *name)
{
    const char *stem = sc_dup_n(arena, name, strcspn(name, "."));
    const char *dash = strrchr(stem, '-');
    bool hashed = dash && strlen(dash + 1) == 8 && !dash[1 + strspn(dash + 1, "0123456789abcdef")];
    return hashed ? sc_dup_n(arena, stem, (size_t)(dash - stem)) : stem;
}

void sc_report_mapped(symcheck_report *report, const sc_target *target, const char *maps)
{
    sc_arena *arena = report->arena;
    sc_value *rows = sc_set_new(report->sections, "mapped", SC_ARRAY);
    sc_strings lines = sc_words(arena, maps, "\n");
    sc_map seen = {0}, families = {0};
    SC_EACH (line, lines) {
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
            report_deleted(report, path);
        }
        const char *family = family_of(arena, sc_basename(path));
        sc_map_add(arena, &families, family, SC_NEW(arena, sc_strings));
        sc_strings *copies = sc_map_get(&families, family);
        SC_PUSH(arena, *copies, shown);
    }
    sc_strings names = sc_map_keys(arena, &families);
    SC_EACH (name, names) {
        const sc_strings *copies = sc_map_get(&families, *name);
        if (copies->count > 1)
            report_copies(report, *name, *copies);
    }
    report->summary = sc_format(arena, "the process has mapped %s",
                                sc_counted(arena, rows->members.count, "CUDA or runtime library"));
}

void sc_doctor_process(symcheck_report *report, const sc_target *target, long pid)
{
    sc_arena *arena = report->arena;
    sc_bytes maps;
    int error = sc_file_read(arena, sc_format(arena, "/proc/%ld/maps", pid), SC_MAX_TEXT_SIZE, SC_COPY_FILE,
                             &maps, NULL);
    if (error || !maps.size) {
        const char *problem =
            error && error != ENOENT ? sc_file_error_text(arena, error) : "there is no such running program";
        sc_report_bad_input(report, sc_format(arena, "process %ld", pid), problem);
        return;
    }
    sc_report_mapped(report, target, (const char *)maps.data);
}
