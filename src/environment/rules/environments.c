#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/format/file_names.h"

void sc_check_interpreter(symcheck_report *report, const sc_model *model,
                          const sc_selected_environment *selected)
{
    (void)model;
    sc_arena *arena = report->arena;
    const sc_environment *environment = selected->is;
    sc_tree *tree = environment->site.tree;
    bool is_windows = environment->is_windows;
    /* Seen from another system, the base of a Windows environment may simply not be mounted. */
    if (!environment->is_virtual || !selected->sites.count ||
        (is_windows && (environment->interpreter.file || !(SC_NATIVE_MACHINE & SC_WINDOWS))))
        return;
    const char *actual = environment->interpreter.version,
               *directory = sc_dirname(arena, environment->site.path),
               *python = is_windows ? actual : sc_basename(directory) + strlen("python");
    const char *path = sc_path(arena, environment->prefix, is_windows ? "Scripts/python.exe" : "bin/python");
    const sc_contents *is = &sc_open(arena, tree, path)->is;
    if (is_windows || is->kind == SC_DANGLING ||
        (is->kind == SC_MISSING && !sc_exists(arena, tree, sc_format(arena, "%s3", path)))) {
        const char *settings = sc_read_entry(arena, (sc_place){tree, environment->prefix}, "pyvenv.cfg");
        sc_report_add(
            report, &sc_cause_interpreter_missing, SC_FAILS, path,
            SC_FACTS({"problem", is_windows ? "starts a Python that is gone" : sc_describe(arena, is)},
                     {"python", python}, {"home", sc_venv_setting(arena, settings, "home")}));
    } else if (actual && sc_version_compare(actual, python) != 0 &&
               !sc_list(arena, tree,
                        sc_format(arena, "%s/lib/python%s/site-packages", environment->prefix, actual))
                    .count) {
        sc_report_add(report, &sc_cause_interpreter_of_other_version, SC_FAILS, path,
                      SC_FACTS({"other_version", actual}, {"python", python}));
    }
}

/* Whether it has a library, or a file that matches. */
static bool lists_library_or(const sc_package *package, const char *pattern)
{
    SC_EACH (row, package->files)
        if (sc_is_library_name(row->path) || sc_glob(pattern, row->path))
            return true;
    return false;
}

void sc_check_unread_packages(symcheck_report *report, const sc_model *model,
                              const sc_selected_environment *selected)
{
    (void)model;
    sc_arena *arena = report->arena;
    sc_tree *tree = selected->is->site.tree;
    SC_EACH (at, selected->packages) {
        const sc_package *package = *at;
        const sc_fact *facts = SC_FACTS(SC_PACKAGE_FACTS(package), {"path", package->directory});
        if (package->is_unreadable)
            sc_report_add(report, &sc_cause_record_unreadable, SC_MAY_FAIL, package->name, facts);
        else if (package->is_editable && !package->mounts.count && !lists_library_or(package, "*/*.py"))
            sc_report_add(report, &sc_cause_editable_not_followed, SC_MAY_FAIL, package->name, facts);
    }
    SC_EACH (site, selected->sites)
        SC_EACH (egg, sc_expand(arena, tree, *site, "*.egg"))
            if (sc_open(arena, tree, *egg)->is.kind == SC_ZIP &&
                sc_zip_holds_library(arena, (sc_place){tree, *egg}))
                sc_report_add(report, &sc_cause_zipped_egg, SC_MAY_FAIL, *egg, NULL);
}

/* The platform of the wheel's tags, such as win_amd64; NULL if one of them is for this machine. */
static const char *other_platform(sc_arena *arena, const sc_package *package, const char *machine)
{
    const char *other = NULL;
    SC_EACH (line, sc_words(arena, sc_read_metadata(arena, package, "WHEEL"), "\r\n")) {
        if (!sc_glob("Tag:*-*", *line))
            continue;
        const char *platform = strrchr(*line, '-') + 1;
        if (sc_equal(platform, "any") || sc_equal(platform, machine) ||
            (strstr(platform, "linux") && strstr(platform, machine) && !sc_starts(platform, "musl")))
            return NULL;
        other = platform;
    }
    return other;
}

/* Some wheels have a wrong tag, so it counts only where none of the package's files loads. */
static bool check_tags(symcheck_report *report, const sc_model *model,
                       const sc_selected_environment *selected)
{
    sc_arena *arena = report->arena;
    const sc_file *python = selected->is->interpreter.file;
    if (!python || !python->is.dso ||
        !(selected->is->is_windows || sc_contains(python->is.dso->needed, SC_LIBC)))
        return false;
    const char *machine =
        python->is.machine == EM_X86_64 ? "x86_64" : sc_machine_name(arena, python->is.machine);
    sc_map sound = {0}, foreign = {0};
    SC_EACH (file, model->files)
        if (file->package && file->loads)
            sc_map_add(arena, &sound, file->package->directory, file);
    SC_EACH (at, selected->packages) {
        const sc_package *package = *at;
        const char *platform = package->manager == SC_PIP && !sc_map_get(&sound, package->directory) &&
                                       lists_library_or(package, "*.dylib")
                                   ? other_platform(arena, package, machine)
                                   : NULL;
        if (!platform)
            continue;
        sc_map_add(arena, &foreign, package->directory, package);
        sc_report_add(report, &sc_cause_package_for_other_platform, SC_FAILS, package->name,
                      SC_FACTS(SC_PACKAGE_FACTS(package), {"tag", platform}, {"machine", machine},
                               {"command", sc_restore_command(arena, package)}));
    }
    SC_EACH (file, model->files)
        if (file->package && file->report && sc_map_get(&foreign, file->package->directory))
            file->report->findings.count = 0;
    return foreign.count;
}

/* A package may carry a few files for other machines. Where those are most of a site, "ok" would mislead. */
void sc_check_platforms(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected)
{
    if (check_tags(report, model, selected))
        return;
    size_t native = 0, others = 0;
    sc_machine machine = 0;
    SC_EACH (file, model->files) {
        if (file->environment != selected->is || !file->item->site.tree ||
            !sc_is_library_name(file->item->name))
            continue;
        native += file->file != NULL;
        /* .NET's files are marked for 32 bits whatever they run on. */
        others += file->foreign_machine && !sc_ends(file->item->name, ".dll");
        machine = machine ? machine : file->foreign_machine;
    }
    if (others > native)
        sc_report_add(report, &sc_cause_environment_for_other_machine, SC_FAILS, selected->is->site.path,
                      SC_FACTS({"machine", sc_machine_name(report->arena, machine)}))
            ->evidence = SC_GUESSED;
}
