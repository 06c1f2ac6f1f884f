#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/format/file_names.h"
#include "gpu/versions.h"

static bool has_native_file(const sc_package *package)
{
    SC_EACH (row, package->files)
        if (sc_is_library_name(row->path) || sc_ends(row->path, ".dylib"))
            return true;
    return false;
}

/* The platform of the wheel's tags, such as win_amd64; NULL if one of them is for this machine. */
static const char *other_platform(sc_arena *arena, const sc_package *package, const char *machine)
{
    sc_strings lines = sc_words(
        arena, sc_read_text(arena, package->tree, sc_path(arena, package->directory, "WHEEL")), "\r\n");
    const char *other = NULL;
    SC_EACH (line, lines) {
        const char *platform =
            sc_starts(*line, "Tag:") && strchr(*line, '-') ? strrchr(*line, '-') + 1 : NULL;
        if (!platform)
            continue;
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
        const char *platform =
            package->manager == SC_PIP && !sc_map_get(&sound, package->directory) && has_native_file(package)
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
static void check_majority(symcheck_report *report, const sc_model *model,
                           const sc_selected_environment *selected)
{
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

void sc_check_platforms(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected)
{
    if (!check_tags(report, model, selected))
        check_majority(report, model, selected);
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
