#include "environment/rules/rules.h"

#include "check/packages/installer.h"
#include "check/target/python.h"
#include "core/format/elf.h"
#include "core/format/file_names.h"
#include "core/os/parallel.h"
#include "environment/rules/unloadable.h"

#include <inttypes.h>

static bool has_build_for(sc_arena *arena, const sc_item *item, const char *python)
{
    const char *name = sc_basename(item->place.path), *stem = sc_dup_n(arena, name, strcspn(name, ".") + 1);
    sc_strings others = sc_list(arena, item->place.tree, sc_dirname(arena, item->place.path));
    SC_EACH (other, others)
        if (sc_starts(*other, stem) && sc_is_extension_suffix(*other + strlen(stem) - 1) &&
            sc_is_for_python(arena, *other, python))
            return true;
    return false;
}

/* NULL where nothing says which Python is meant, as for a wheel by itself. */
static const char *python_for(sc_arena *arena, const sc_model *model, const sc_native_file *file)
{
    const sc_environment *environment = file->environment;
    if (!environment->prefix)
        return model->target->prefixes.count ? sc_interpreter_of_target(arena, model->target).version : NULL;
    if (!environment->interpreter.file || environment->is_windows)
        return environment->is_windows ? environment->interpreter.version : NULL;
    /* An interpreter of another version than its site is a fault of the environment. */
    const char *python = sc_basename(sc_dirname(arena, file->item->site.path)) + strlen("python");
    return strchr(python, '.') ? python : environment->interpreter.version;
}

/* The installer would take that very wheel again. */
static bool is_wheel_for(sc_arena *arena, const sc_package *package, const char *python)
{
    const char *tags = sc_read_text(arena, package->tree, sc_path(arena, package->directory, "WHEEL"));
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
    if (has_build_for(arena, item, python))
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
                      SC_FACTS({"tag", sc_dup_n(arena, tag, strcspn(tag, "."))}, {"python", python},
                               {"command", command}, {"files", .list = sc_list_of(arena, item->name)}));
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

typedef enum {
    WITHOUT_NUMPY,
    PERHAPS_FOR_NUMPY_1,
    FOR_NUMPY_1,
    FOR_NUMPY_1_WHEN_USED,
    FOR_ANY_NUMPY
} numpy_use;

/* import_array, and what pybind11 has in its place, fetch _ARRAY_API from a module of numpy.core. Since NumPy
 * 2 they know that it has moved to numpy._core. Cython before 3 need not call it, and still checks the sizes
 * of NumPy's types, among them flatiter. */
static numpy_use use_shown_by(sc_bytes constants)
{
    if (!sc_holds(constants, "_ARRAY_API"))
        return sc_holds(constants, "flatiter") && sc_holds(constants, "numpy.core.multiarray failed")
                   ? PERHAPS_FOR_NUMPY_1
                   : WITHOUT_NUMPY;
    /* A compiler may put so short a name into the code. pybind11 asks NumpyVersion which of the two to take.
     */
    if (sc_holds(constants, "numpy._core") || sc_holds(constants, "NumpyVersion"))
        return FOR_ANY_NUMPY;
    if (!sc_holds(constants, "numpy.core"))
        return WITHOUT_NUMPY;
    /* pybind11 waits for the first array. */
    bool waits =
        sc_holds(constants, "pybind11 numpy support") && !sc_holds(constants, "_ARRAY_API not found");
    return waits ? FOR_NUMPY_1_WHEN_USED : FOR_NUMPY_1;
}

static void look_for_numpy(sc_arena *scratch, sc_bytes file, void *use)
{
    sc_elf elf;
    const sc_section *constants = sc_elf_read(scratch, file, &elf) ? NULL : sc_elf_section(&elf, ".rodata");
    if (constants)
        *(numpy_use *)use = use_shown_by(constants->bytes);
}

/* NULL unless it requires NumPy, would be content with NumPy 1, and has a later one. */
static const sc_package *later_numpy(sc_arena *arena, const sc_package *package)
{
    const sc_package *numpy = sc_installed(package->catalog, "numpy");
    if (!numpy || numpy == package || sc_version_compare(numpy->version, "2") < 0)
        return NULL;
    bool is_required = false;
    SC_EACH (requirement, package->requirements) {
        if (!sc_equal(requirement->name, "numpy"))
            continue;
        if (requirement->active &&
            sc_version_against(arena, "1.99", requirement->specifier) == SC_VERSION_TOO_OLD)
            return NULL;
        is_required = true;
    }
    return is_required ? numpy : NULL;
}

typedef struct numpy_user {
    const sc_package *numpy;
    SC_VEC(sc_native_file *) extensions;
    numpy_use *uses;
    bool knows_numpy_2;
} numpy_user;

static bool calls_python(const sc_dso *dso)
{
    for (size_t i = 1; i < dso->needs_end; i++)
        if (sc_equal(sc_symbol_at(&dso->symbols, i).name, "PyImport_ImportModule"))
            return true;
    return false;
}

/* pyarrow's extension leaves it to a library beside it. */
static void look_beside(sc_arena *arena, const sc_native_file *extension, numpy_use *use)
{
    const char *directory = sc_dirname(arena, extension->item->place.path);
    SC_EACH (name, extension->file->is.dso->needed) {
        const sc_file *library =
            sc_open(arena, extension->item->place.tree, sc_path(arena, directory, *name));
        if (*use == WITHOUT_NUMPY && library->is.dso && calls_python(library->is.dso))
            sc_look_into(arena, library, look_for_numpy, use);
    }
}

/* One package's extensions are built alike, so the first that is for any NumPy ends the search. */
static void examine_user(sc_arena *arena, void *users, size_t index)
{
    numpy_user *user = ((numpy_user **)users)[index];
    user->uses = sc_alloc(arena, user->extensions.count, sizeof *user->uses);
    for (size_t i = 0; i < user->extensions.count && !user->knows_numpy_2; i++) {
        sc_look_into(arena, user->extensions.at[i]->file, look_for_numpy, &user->uses[i]);
        look_beside(arena, user->extensions.at[i], &user->uses[i]);
        user->knows_numpy_2 = user->uses[i] == FOR_ANY_NUMPY;
    }
}

static void report_old_numpy(sc_arena *arena, sc_native_file *file, const sc_package *numpy, numpy_use use)
{
    sc_finding *finding =
        sc_report_add(file->report, &sc_cause_built_for_numpy_1, SC_FAILS, file->item->name,
                      SC_FACTS({"other_package", numpy->name}, {"other_version", numpy->version},
                               {"_install", .list = sc_list_of(arena, "numpy<2")},
                               {"command", sc_install_command(arena, numpy, sc_list_of(arena, "numpy<2"))},
                               {"files", .list = sc_list_of(arena, file->item->name)}));
    finding->fault = use == FOR_NUMPY_1_WHEN_USED ? SC_WHEN_USED : SC_PACKAGES_DISAGREE;
    finding->culprit = numpy->name;
    finding->origin = file->package->name;
}

/* An extension fetches another package's C API while it starts, by these names. */
static const char *const interfaces[][2] = {{"numpy", "_ARRAY_API"}, {"cffi", "_cffi_backend"}};

static const sc_requirement *unmet_requirement(const sc_package *package, const char *name)
{
    SC_EACH (requirement, package->requirements)
        if (requirement->active && sc_equal(requirement->name, name) && !sc_installed(package->catalog, name))
            return requirement;
    return NULL;
}

void sc_check_absent_interfaces(sc_model *model)
{
    sc_arena *arena = model->arena;
    SC_EACH (file, model->files) {
        if (!file->is_extension || !file->loads || !file->package || !file->environment ||
            !file->environment->is_virtual)
            continue;
        for (size_t i = 0; i < SC_COUNT(interfaces); i++) {
            const sc_requirement *requirement = unmet_requirement(file->package, interfaces[i][0]);
            if (!requirement || !sc_file_holds(arena, file->file, interfaces[i][1]))
                continue;
            const char *text = sc_format(arena, "%s%s", requirement->name, requirement->specifier);
            sc_finding *finding = sc_report_add(
                file->report, &sc_cause_interface_not_installed, SC_FAILS, file->item->name,
                SC_FACTS({"other_package", requirement->name}, {"requirement", text},
                         {"command", sc_install_command(arena, file->package, sc_list_of(arena, text))},
                         {"files", .list = sc_list_of(arena, file->item->name)}));
            finding->fault = SC_PACKAGES_DISAGREE;
            finding->origin = requirement->name;
        }
    }
}

void sc_check_numpy_interface(sc_model *model)
{
    sc_arena *arena = model->arena;
    SC_VEC(numpy_user *) users = {0};
    sc_map by_package = {0};
    SC_EACH (file, model->files) {
        if (!file->is_extension || !file->file || !file->package || !file->loads)
            continue;
        numpy_user *user = sc_map_get(&by_package, file->package->directory);
        if (!user) {
            user = sc_copy(arena, &(numpy_user){later_numpy(arena, file->package)}, sizeof *user);
            sc_map_set(arena, &by_package, file->package->directory, user);
            if (user->numpy)
                SC_PUSH(arena, users, user);
        }
        SC_PUSH(arena, user->extensions, file);
    }
    sc_parallel(arena, users.count, examine_user, (void *)users.at);
    SC_EACH (user, users)
        for (size_t i = 0; i < (*user)->extensions.count; i++)
            if ((*user)->uses[i] == FOR_NUMPY_1 || (*user)->uses[i] == FOR_NUMPY_1_WHEN_USED ||
                ((*user)->uses[i] == PERHAPS_FOR_NUMPY_1 && !(*user)->knows_numpy_2))
                report_old_numpy(arena, (*user)->extensions.at[i], (*user)->numpy, (*user)->uses[i]);
}
