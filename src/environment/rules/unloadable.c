#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "core/format/file_names.h"

const sc_record_row *sc_recorded_row(sc_arena *arena, const sc_model *model, const sc_native_file *file)
{
    const sc_owner *owner =
        file->package && file->package->manager == SC_PIP
            ? sc_owners_of(arena, model->target->catalogs, file->item->place, file->item->site.path)
            : NULL;
    return owner && !owner->next && owner->row->digest ? owner->row : NULL;
}

/* Mach-O in either byte order, a universal binary, and PE. */
static bool is_for_other_system(sc_arena *arena, const sc_item *item)
{
    sc_bytes bytes = sc_bytes_of(arena, sc_open(arena, item->place.tree, item->place.path));
    SC_EACH (magic,
             SC_STRINGS("\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xfe\xed\xfa", "\xca\xfe\xba\xbe", "MZ"))
        if (sc_begins(bytes, *magic))
            return !sc_is_dll_name(item->name);
    return false;
}

static void report_damage(symcheck_report *report, const sc_model *model, const sc_native_file *file,
                          sc_finding *finding, sc_kind kind)
{
    sc_arena *arena = report->arena;
    const sc_item *item = file->item;
    const sc_record_row *row = sc_recorded_row(arena, model, file);
    const sc_package *package =
        file->package ? file->package : sc_package_of(arena, model->target->catalogs, item->place, NULL);
    /* What is as its package shipped it, such as a build for macOS, matters only if something loads it. */
    bool is_as_shipped = package && ((kind == SC_OTHER && is_for_other_system(arena, item)) ||
                                     (kind == SC_EMPTY && row && !row->size) ||
                                     (kind == SC_FOREIGN && sc_ends(file->item->name, ".dll")));
    finding->fault = is_as_shipped ? SC_LACKS_OUTSIDE : SC_FILE_DAMAGED;
    finding->culprit = sc_real_path(arena, item->place.tree, item->place.path);
    finding->yields = true;
    if (package && !is_as_shipped && !package->is_editable && package->tree == model->target->tree)
        sc_add_facts(finding, SC_FACTS({"command", sc_restore_command(arena, package)}));
}

/* A package that serves several machines tells its builds apart by their names or their folders. */
static bool is_only_build(sc_arena *arena, const sc_model *model, const sc_native_file *file)
{
    const char *name = sc_basename(file->item->name);
    const sc_record_row *own = sc_is_dll_name(name) ? sc_recorded_row(arena, model, file) : NULL;
    if (!own || sc_glob_any(SC_STRINGS("*32*", "*86*", "*arm*", "*aarch*"), sc_lower_case(arena, own->path)))
        return false;
    size_t copies = 0;
    SC_EACH (row, file->package->files)
        copies += sc_equal(sc_basename(row->path), name);
    return copies == 1;
}

void sc_report_unloadable(symcheck_report *report, const sc_model *model, sc_native_file *file,
                          const sc_contents *is, const char *problem, bool is_packaged)
{
    sc_arena *arena = report->arena;
    const sc_item *item = file->item;
    const char *name = sc_basename(item->place.path);
    file->is_extension =
        sc_ends(name, ".pyd") ||
        (sc_ends(name, ".so") && is->kind != SC_FOREIGN &&
         (sc_python_tag(name) || strstr(name, ".abi3.") || (item->site.tree && !sc_starts(name, "lib"))));
    if (item->is_gone) {
        sc_finding *finding = sc_report_add(report, &sc_cause_recorded_file_missing, SC_FAILS, item->name,
                                            SC_FACTS({"command", sc_restore_command(arena, file->package)},
                                                     {"files", .list = sc_list_of(arena, item->name)}));
        finding->fault = SC_FILE_GONE;
        finding->origin = file->package->name;
        finding->culprit = item->place.path;
        finding->yields = true;
        return;
    }
    const sc_cause *cause =
        sc_is_library_name(item->name) ? &sc_cause_unreadable_input : &sc_cause_unreadable_input_in_tree;
    sc_effect effect = SC_FAILS;
    if (is->kind == SC_TOO_LARGE) {
        cause = &sc_cause_input_too_large;
    } else if (is->kind == SC_FOREIGN && !(sc_ends(name, ".pyd") && strstr(name, "win_amd64")) &&
               !is_only_build(arena, model, file)) {
        cause = &sc_cause_file_for_other_machine;
        /* A package that serves several machines does not mean this file to load here. */
        effect = is_packaged ? SC_HARMLESS : SC_MAY_FAIL;
    } else if (is->kind == SC_DANGLING || is->kind == SC_UNREADABLE) {
        cause = is->kind == SC_DANGLING ? &sc_cause_dangling_link : &sc_cause_file_unreadable;
        effect = SC_MAY_FAIL;
    }
    sc_finding *finding =
        sc_report_add(report, cause, effect, item->name,
                      SC_FACTS({"problem", problem ? problem : sc_describe(arena, is)},
                               {"remedy", sc_remedy(is)}, {"files", .list = sc_list_of(arena, item->name)}));
    finding->origin = effect == SC_FAILS ? NULL : "";
    finding->fault = SC_REGARDLESS;
    if (cause == &sc_cause_unreadable_input)
        report_damage(report, model, file, finding, is->kind);
    /* A link to nothing is as good as gone. Source that the image's user may not read fails
     * only where it is imported. */
    bool is_denied =
        is->kind == SC_UNREADABLE && model->target->container && item->site.tree && sc_ends(name, ".py");
    file->is_extension |= is_denied;
    if (is_denied && !file->package)
        file->package = sc_package_listing(arena, model->target->catalogs, item->site, item->place.path);
    if (is_denied || (is->kind == SC_DANGLING && file->package && file->is_extension)) {
        finding->effect = SC_FAILS;
        finding->fault = is_denied ? SC_LACKS_OUTSIDE : SC_FILE_GONE;
    }
}
