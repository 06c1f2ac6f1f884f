#include "check/target/python.h"

#include "core/knowledge/tables.h"

#include <ctype.h>

/* For a DLL outside any site: the Python that it lies under, or else the target's. */
static sc_interpreter interpreter_for(sc_arena *arena, sc_target *target, const sc_python *python)
{
    if (python->site.tree && sc_environment_of(arena, target, python->site)->prefix)
        return sc_environment_of(arena, target, python->site)->interpreter;
    for (sc_place above = python->module;
         !python->site.tree && above.path && *above.path == '/' && above.path[1];) {
        above.path = sc_dirname(arena, above.path);
        if (sc_holds_entry(arena, above, "python.exe"))
            return sc_windows_interpreter(arena, target, above);
    }
    sc_interpreter active = python->loads_it ? sc_interpreter_of_target(arena, target) : (sc_interpreter){0};
    return active.file && active.file->is.machine & SC_WINDOWS ? active : (sc_interpreter){0};
}

/* conda's builds of Python say so in their version text, and add this folder. */
static void add_conda_folder(sc_arena *arena, const sc_target *target, const sc_interpreter *python,
                             sc_loader *loader)
{
    const char *key = sc_format(arena, "conda at %s", python->base), *folder = sc_recall(target, key);
    if (!folder) {
        const char *dll = sc_format(arena, "%s/python%s.dll", python->base,
                                    sc_replace(arena, python->version ? python->version : "", ".", ""));
        bool is_conda = sc_exists(arena, python->place.tree, sc_path(arena, python->base, "conda-meta")) ||
                        sc_file_holds(arena, sc_open(arena, python->place.tree, dll), "conda");
        folder = sc_remember(arena, target, key, is_conda ? sc_path(arena, python->base, "Library/bin") : "");
    }
    if (*folder)
        SC_PUSH(arena, loader->package_directories, {python->place.tree, folder});
}

void sc_windows_python_set_up(sc_arena *arena, sc_target *target, const sc_module *module, sc_python *python,
                              sc_loader *loader)
{
    sc_add_windows_folders(arena, target, module->place.tree == target->tree ? module->place.path : NULL,
                           loader);
    if (module->file->is.kind == SC_PROGRAM || loader->program)
        return;
    sc_interpreter interpreter = interpreter_for(arena, target, python);
    python->is_assumed = !interpreter.file;
    python->version = interpreter.version;
    if (interpreter.file) {
        loader->program = sc_program_at(arena, interpreter.place, interpreter.file);
        add_conda_folder(arena, target, &interpreter, loader);
    }
    /* Where a package has native code of its own, that may be what loads its other DLLs. */
    const sc_package *own = python->site.tree && !python->is_extension
                                ? sc_package_of(arena, target->catalogs, module->place, python->site.path)
                                : NULL;
    if (!own)
        return;
    SC_EACH (row, own->files)
        loader->searches_path |= sc_ends(row->path, ".pyd");
    /* But such a package loads each of its DLLs from Python. */
    SC_EACH (row, sc_known_python_packages.members)
        if (sc_get(row->value, "dll_directories") && sc_row_names(row->value, own->name))
            loader->searches_path = false;
}

bool sc_assume_dll(const sc_loader *loader, const sc_python *python, const sc_value *row, sc_assumed *library)
{
    const char *kind = sc_get_text(row, "assumed"), *name = library->name;
    if (kind && (!loader->system32 || library->why == SC_OF_WINDOWS)) {
        library->why = sc_equal(kind, "runtime") ? SC_OF_VISUAL_CXX : SC_OF_WINDOWS;
        return true;
    }
    if (!python->is_assumed || strncasecmp(name, "python3", strlen("python3")) != 0 || !python->loads_it)
        return library->why == SC_OF_WINDOWS;
    /* python3.dll serves every release. */
    const char *minor = name + strlen("python3"),
               *own = python->version ? python->version + strlen("3.") : NULL;
    library->why = SC_OF_WINDOWS;
    return *minor == '.' || !own || (sc_starts(minor, own) && !isdigit((unsigned char)minor[strlen(own)]));
}
