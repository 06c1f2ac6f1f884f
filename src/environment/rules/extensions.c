#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/format/file_names.h"

#include <inttypes.h>

/* Of the other files of its module, the path of the one that this Python would take first; or NULL. */
static const char *first_other(sc_arena *arena, sc_place file, const char *python)
{
    const char *name = sc_basename(file.path), *directory = sc_dirname(arena, file.path),
               *stem = sc_until(arena, name, "."), *first = NULL;
    SC_EACH (other, sc_list(arena, file.tree, directory)) {
        const char *suffix = sc_equal(*other, name) ? NULL : sc_after(*other, stem);
        if (suffix && (sc_equal(suffix, ".py") || sc_is_extension_suffix(suffix)) &&
            sc_is_for_python(arena, *other, python) && (!first || sc_is_imported_before(*other, first)))
            first = *other;
    }
    return first ? sc_path(arena, directory, first) : NULL;
}

/* NULL where nothing says which Python is meant, as for a wheel by itself. */
static const char *python_for(sc_arena *arena, const sc_model *model, const sc_native_file *file)
{
    const sc_environment *environment = file->environment;
    if (!environment->prefix)
        return model->target->prefixes.count ? sc_interpreter_of_target(arena, model->target).version : NULL;
    if (!environment->interpreter.file && !environment->is_windows)
        return NULL;
    /* An interpreter of another version than its site is a fault of the environment. */
    const char *python = sc_python_named(sc_dirname(arena, file->item->site.path));
    return python ? python : environment->interpreter.version;
}

/* The installer would take that very wheel again. */
static bool is_wheel_for(sc_arena *arena, const sc_package *package, const char *python)
{
    const char *tags = sc_read_metadata(arena, package, "WHEEL");
    return tags && (strstr(tags, "-abi3-") || strstr(tags, "py3-none-") ||
                    strstr(tags, sc_format(arena, "cp%s-", sc_replace(arena, python, ".", ""))));
}

void sc_check_python_tag(symcheck_report *report, const sc_model *model, const sc_native_file *file)
{
    sc_arena *arena = report->arena;
    const sc_item *item = file->item;
    const char *python = file->is_extension && item->site.tree ? python_for(arena, model, file) : NULL;
    if (!python || sc_is_for_python(arena, item->place.path, python))
        return;
    /* Whatever else was found of it was found without an interpreter, and is beside the point. */
    report->findings.count = 0;
    const char *other = first_other(arena, item->place, python);
    if (other && (!sc_is_source(other) || !file->package))
        return;
    const char *tag = strchr(sc_basename(item->place.path), '.') + 1;
    const sc_package *package = file->package;
    const char *command = NULL;
    if (package && !package->is_editable && file->environment->prefix)
        command = is_wheel_for(arena, package, python)
                      ? sc_search_command(arena, package,
                                          sc_format(arena, "a release of %s that has this file for Python %s",
                                                    package->name, python))
                      : sc_restore_command(arena, package);
    sc_finding *finding =
        sc_report_add(report, &sc_cause_extension_for_other_python, SC_FAILS, item->name,
                      SC_FACTS({"tag", sc_until(arena, tag, ".")}, {"python", python}, {"command", command},
                               {"files", .list = sc_list_of(arena, item->name)}));
    finding->fault = SC_FOR_OTHER_PYTHON;
    finding->origin = file->package ? file->package->name : "";
}

void sc_check_recorded_size(symcheck_report *report, const sc_model *model, const sc_native_file *file)
{
    sc_arena *arena = report->arena;
    const sc_record_row *row = file->file->is.dso ? sc_recorded_row(arena, model, file) : NULL;
    uint64_t size = file->file->stamp.size;
    if (!row || !size || !row->size || row->size == size || sc_is_from_conda(arena, file->package))
        return;
    sc_finding *finding = sc_report_add(report, &sc_cause_file_size_differs, SC_MAY_FAIL, file->item->name,
                                        SC_FACTS({"size", sc_format(arena, "%" PRIu64, size)},
                                                 {"recorded_size", sc_format(arena, "%" PRIu64, row->size)},
                                                 {"command", sc_restore_command(arena, file->package)},
                                                 {"files", .list = sc_list_of(arena, file->item->name)}));
    finding->fault = SC_REGARDLESS;
    finding->origin = file->package->name;
    /* Python imports an extension through a function, which stripping and patching leave. */
    const char *name = sc_basename(file->item->name);
    if ((sc_python_tag(name) || sc_ends(name, ".pyd")) &&
        !sc_has_python_entry(arena, file->file->is.dso, name)) {
        finding->cause = sc_cause_extension_replaced;
        finding->effect = SC_FAILS;
        finding->fault = SC_FILE_DAMAGED;
        finding->origin = NULL;
        finding->culprit = sc_real_path(arena, file->item->place.tree, file->item->place.path);
        sc_add_facts(finding,
                     SC_FACTS({"function", sc_format(arena, "PyInit_%.*s", (int)strcspn(name, "."), name)}));
    }
}

void sc_check_stray_extension(symcheck_report *report, const sc_model *model, const sc_native_file *file)
{
    sc_arena *arena = report->arena;
    const sc_item *item = file->item;
    const char *name = sc_basename(item->place.path), *directory = sc_dirname(arena, item->place.path);
    if (file->package || !item->site.tree || !file->loads || !sc_is_extension_suffix(strchrnul(name, '.')))
        return;
    const char *python = python_for(arena, model, file), *hidden = first_other(arena, item->place, python);
    const sc_package *package =
        hidden ? sc_package_listing(arena, model->target->catalogs, item->site, hidden) : NULL;
    if (!package || !sc_is_for_python(arena, name, python) ||
        !sc_is_imported_before(item->place.path, hidden))
        return;
    const char *module = sc_until(arena, sc_starts(name, "__init__.") ? sc_basename(directory) : name, ".");
    bool starts = file->file->is.dso && sc_has_python_entry(arena, file->file->is.dso, module);
    sc_report_add(report, &sc_cause_stray_extension, starts ? SC_MAY_FAIL : SC_FAILS, item->name,
                  SC_FACTS(SC_PACKAGE_FACTS(package), {"path", item->place.path}, {"hidden_file", hidden},
                           {"function", starts ? NULL : sc_format(arena, "PyInit_%s", module)},
                           {"files", .list = sc_list_of(arena, item->name)}))
        ->fault = SC_REGARDLESS;
}

void sc_check_capability(symcheck_report *report, const sc_model *model, const sc_native_file *file)
{
    const char *variable = "NVIDIA_DRIVER_CAPABILITIES", *value = sc_target_variable(model->target, variable);
    const sc_dso *dso = file->file->is.dso;
    if (!dso || !model->target->container || !sc_target_has_device(model->target))
        return;
    sc_strings capabilities = sc_words(report->arena, value ? value : "compute,utility", ", ");
    SC_EACH (name, dso->needed) {
        const char *wanted = sc_capability_of(*name);
        if (wanted && !sc_contains(capabilities, wanted) && !sc_contains(capabilities, "all")) {
            sc_finding *finding =
                sc_report_add(report, &sc_cause_image_without_capability, SC_MAY_FAIL, variable,
                              SC_FACTS({"capability", wanted}, {"library", *name},
                                       {"files", .list = sc_list_of(report->arena, file->item->name)}));
            finding->fault = SC_REGARDLESS;
            finding->origin = wanted;
        }
    }
}
