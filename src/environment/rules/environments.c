#include "environment/rules/rules.h"

#include "check/supplied.h"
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
               *python = is_windows
                             ? actual
                             : sc_basename(sc_dirname(arena, environment->site.path)) + strlen("python");
    const char *path = sc_path(arena, environment->prefix, is_windows ? "Scripts/python.exe" : "bin/python");
    const sc_contents *is = &sc_open(arena, tree, path)->is;
    if (is_windows || is->kind == SC_DANGLING ||
        (is->kind == SC_MISSING && !sc_exists(arena, tree, sc_format(arena, "%s3", path)))) {
        const char *settings = sc_read_text(arena, tree, sc_path(arena, environment->prefix, "pyvenv.cfg"));
        sc_report_add(
            report, &sc_cause_interpreter_missing, SC_FAILS, path,
            SC_FACTS({"problem", is_windows ? "starts a Python that is gone" : sc_describe(arena, is)},
                     {"python", python}, {"home", sc_venv_setting(arena, settings, "home")}));
    } else if (actual && sc_version_compare(actual, python) != 0 &&
               !sc_expand(arena, tree, environment->prefix,
                          sc_format(arena, "lib/python%s/site-packages/*", actual))
                    .count) {
        sc_report_add(report, &sc_cause_interpreter_of_other_version, SC_FAILS, path,
                      SC_FACTS({"other_version", actual}, {"python", python}));
    }
}

static bool has_modules_in_site(const sc_package *package)
{
    SC_EACH (row, package->files)
        if (sc_is_library_name(row->path) || (sc_ends(row->path, ".py") && strchr(row->path, '/')))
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
        else if (package->is_editable && !package->mounts.count && !has_modules_in_site(package))
            sc_report_add(report, &sc_cause_editable_not_followed, SC_MAY_FAIL, package->name, facts);
    }
    SC_EACH (site, selected->sites)
        SC_EACH (egg, sc_expand(arena, tree, *site, "*.egg"))
            if (sc_open(arena, tree, *egg)->is.kind == SC_ZIP &&
                sc_zip_holds_library(arena, (sc_place){tree, *egg}))
                sc_report_add(report, &sc_cause_zipped_egg, SC_MAY_FAIL, *egg, NULL);
}
