#include "check/diagnose/diagnosers.h"

#include "check/packages/installer.h"
#include "core/loader/open.h"

/* On PATH, beside the module, or in any package. Sets the facts, and returns whether there is one. */
static bool find_copy(sc_diagnosis *diagnosis, const char *name, const sc_file *unwanted, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->loader;
    sc_places folders = {0};
    SC_EACH (folder, loader->path_folders)
        SC_PUSH(arena, folders, {loader->tree, *folder});
    SC_EACH (folder, sc_nearby_directories(diagnosis)) {
        SC_PUSH(arena, folders, *folder);
        SC_PUSH(arena, folders, {folder->tree, sc_path(arena, sc_dirname(arena, folder->path), "bin")});
    }
    sc_place site = diagnosis->setup->python.site;
    const sc_catalog *catalog =
        site.tree ? sc_catalog_at(arena, diagnosis->target->catalogs, site, SC_PIP) : NULL;
    SC_EACH (holder, catalog ? sc_holders_of(arena, catalog, name) : (sc_owners){0}) {
        sc_place file = sc_place_of_row(arena, (*holder)->package, (*holder)->row);
        SC_PUSH(arena, folders, {file.tree, sc_dirname(arena, file.path)});
    }
    SC_EACH (folder, folders) {
        sc_place copy = {folder->tree, sc_find_in_any_case(arena, *folder, name)};
        const sc_file *file = copy.path ? sc_open(arena, copy.tree, copy.path) : NULL;
        if (!file || file == unwanted || !file->is.dso || file->is.machine != SC_WINDOWS_X86_64)
            continue;
        sc_add_facts(finding,
                     SC_FACTS({"other_copy", copy.path}, {"other_folder", folder->path},
                              {"_on_path", sc_contains(loader->path_folders, folder->path) ? "" : NULL}));
        return true;
    }
    return false;
}

void sc_describe_absent_dll(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding)
{
    sc_arena *arena = diagnosis->arena;
    const sc_package *own = sc_package_at(diagnosis, fault->needer->place);
    if (sc_glob("python3[0-9]*.dll", finding->origin) && diagnosis->setup->python.version) {
        finding->cause = sc_cause_dll_of_other_python;
        finding->fault = SC_FOR_OTHER_PYTHON;
        sc_add_facts(finding, SC_FACTS({"python", diagnosis->setup->python.version},
                                       {"command", own ? sc_restore_command(arena, own) : NULL}));
        return;
    }
    finding->fault = SC_LACKS_OUTSIDE;
    const sc_value *row = sc_windows_row(arena, fault->name);
    const char *mending = own ? sc_get_text(sc_get(row, "mends"), sc_package_title(arena, own)) : NULL;
    const char *project = sc_is_driver_library(fault->name) ? "NVIDIA's driver" : sc_get_text(row, "part_of");
    sc_add_facts(finding,
                 SC_FACTS({"project", project}, {"_known_fix", sc_get_text(row, "fix")},
                          {"command", mending ? sc_install_command(arena, own, SC_STRINGS(mending)) : NULL}));
    if (!mending && !sc_get(row, "fix") && find_copy(diagnosis, fault->name, NULL, finding))
        finding->cause = sc_cause_dll_where_windows_does_not_look;
}

/* Says which copy of a DLL Windows has taken. One in System32 is mended by installing it again. */
static void describe_copy(sc_finding *finding, const sc_library *dll)
{
    const sc_value *row = sc_windows_row(finding->arena, sc_basename(dll->place.path));
    sc_add_facts(finding,
                 SC_FACTS({"library", dll->place.path}, {"rule", sc_rule_name(dll->rule)},
                          {"version_found", dll->dso->file_version},
                          {"_known_fix", dll->rule == SC_BY_SYSTEM32 ? sc_get_text(row, "fix") : NULL}));
    finding->origin = dll->place.path;
}

void sc_report_missing_exports(sc_diagnosis *diagnosis, const sc_opening *opening, const sc_fault *first)
{
    sc_arena *arena = diagnosis->arena;
    sc_miss miss = {sc_name_of_library(diagnosis, first->needer), first->needer, opening};
    SC_EACH (fault, opening->faults)
        if (fault->kind == SC_NO_SYMBOL && fault->needer == first->needer && fault->from == first->from)
            SC_PUSH(arena, miss.names, {sc_name_of(fault->name, NULL, false), fault->from});
    const char *dll = sc_basename(first->from->place.path);
    if (!sc_windows_row(arena, dll))
        sc_claim_by_package(diagnosis, &miss);
    sc_strings names = sc_missing_like(arena, &miss, SC_ANY_NAME);
    sc_finding *finding = sc_claim(diagnosis, &miss, names, &sc_cause_export_missing, NULL);
    if (!finding)
        return;
    describe_copy(finding, first->from);
    find_copy(diagnosis, dll, first->from->file, finding);
}

/* A package that ships the old copy for its own files has been run with it, at least as far as its import. */
void sc_report_old_runtime(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    const sc_library *runtime = fault->from;
    const sc_package *holder = sc_package_at(diagnosis, runtime->place);
    sc_finding *finding =
        sc_report_fault(diagnosis, &sc_cause_old_msvcp140, sc_name_of_library(diagnosis, fault->needer),
                        fault, runtime->place.path);
    describe_copy(finding, runtime);
    if (holder && holder == sc_package_at(diagnosis, fault->needer->place))
        finding->effect = SC_MAY_FAIL;
}

static bool is_found(sc_diagnosis *diagnosis, const sc_library *needer, const char *name)
{
    sc_loader loader = *diagnosis->loader;
    loader.searches_path = true;
    return sc_locate(diagnosis->arena, &loader, needer, name, &(sc_candidate){0});
}

/* cudnn64_9.dll opens its parts with a plain LoadLibrary, which knows nothing of os.add_dll_directory. */
static void check_cudnn(sc_diagnosis *diagnosis, const sc_library *cudnn)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings missing = {0};
    SC_EACH (part, SC_STRINGS("graph", "ops", "cnn", "engines_runtime_compiled"))
        if (!is_found(diagnosis, cudnn, sc_format(arena, "cudnn_%s64_9.dll", *part)))
            SC_PUSH(arena, missing, sc_format(arena, "cudnn_%s64_9.dll", *part));
    if (!missing.count)
        return;
    sc_finding *finding = sc_report_add(
        diagnosis->report, &sc_cause_cudnn_parts_absent, SC_MAY_FAIL, missing.at[0],
        SC_FACTS({"needer", sc_name_of_library(diagnosis, cudnn)}, {"missing_libraries", .list = missing}));
    finding->fault = SC_REGARDLESS;
    find_copy(diagnosis, missing.at[0], NULL, finding);
}

void sc_check_later_dlls(sc_diagnosis *diagnosis, const sc_library *library)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (name, library->dso->delayed) {
        const sc_value *row = sc_windows_row(arena, *name);
        if (sc_get(row, "of") || sc_get(row, "assumed") || sc_is_driver_library(*name) ||
            sc_starts(*name, "python3") || is_found(diagnosis, library, *name))
            continue;
        sc_report_add(diagnosis->report, &sc_cause_delayed_dll_absent,
                      diagnosis->setup->python.site.tree ? SC_HARMLESS : SC_MAY_FAIL, *name,
                      SC_FACTS({"needer", sc_name_of_library(diagnosis, library)}))
            ->origin = *name;
    }
    if (strcasecmp(sc_basename(library->place.path), "cudnn64_9.dll") == 0)
        check_cudnn(diagnosis, library);
}
