#include "check/target/python.h"

#include "check/supplied.h"
#include "core/format/file_names.h"
#include "core/knowledge/tables.h"

bool sc_has_python_entry(sc_arena *arena, const sc_dso *dso, const char *path)
{
    const char *name = sc_basename(path), *module = sc_until(arena, name, ".");
    /* The second is PEP 793's, from Python 3.15 on. */
    sc_name init = sc_name_of(sc_format(arena, "PyInit_%s", module), NULL, true),
            export = sc_name_of(sc_format(arena, "PyModExport_%s", module), NULL, true);
    return sc_dso_defines(dso, &init) || sc_dso_defines(dso, &export);
}

bool sc_opens_libraries(sc_arena *arena, const sc_target *target, const sc_package *package)
{
    sc_strings ways = SC_STRINGS("add_dll_directory", "DllDirectory", "WinDLL(", "CDLL(", "LoadLibrary",
                                 "load_nvidia_dynamic_lib");
    const char *key = sc_format(arena, "folders of %s", package->directory), *known = sc_recall(target, key);
    bool adds = known && *known;
    /* Nearly all do it in an __init__.py. */
    for (int is_second = 0; !known && is_second < 2; is_second++)
        SC_EACH (row, package->files)
            if (!adds && sc_ends(row->path, ".py") && sc_ends(row->path, "/__init__.py") != is_second)
                adds = sc_may_hold_any(arena, sc_place_of_row(arena, package, row), ways);
    return *(known ? known : sc_remember(arena, target, key, adds ? "yes" : ""));
}

/* `required` starts with the module's own package. Whether another's copy of a common runtime is loaded first
 * depends on the order of imports. */
static sc_place dll_in_added_folder(sc_arena *arena, const sc_target *target, sc_package_list required,
                                    sc_owners holders, const char *name)
{
    const sc_package *own = required.at[0];
    required.count = sc_get(sc_windows_row(arena, name), "assumed") ? 1 : required.count;
    SC_EACH (package, required)
        SC_EACH (holder, holders)
            if ((*holder)->package == *package &&
                (sc_opens_libraries(arena, target, *package) || sc_opens_libraries(arena, target, own)))
                return sc_place_of_row(arena, *package, (*holder)->row);
    return (sc_place){0};
}

sc_place sc_loaded_by_package(sc_arena *arena, const sc_target *target, const sc_python *python,
                              const char *name)
{
    if (!python->site.tree)
        return (sc_place){0};
    const sc_catalog *catalog = sc_catalog_at(arena, target->catalogs, python->site, SC_PIP);
    sc_owners holders = sc_holders_of(arena, catalog, name);
    const sc_package *own =
        holders.count ? sc_package_of(arena, target->catalogs, python->module, python->site.path) : NULL;
    if (!own)
        return (sc_place){0};
    sc_package_list required = sc_requirement_closure(arena, own, true);
    if (sc_is_dll_name(name))
        return dll_in_added_folder(arena, target, required, holders, name);
    SC_EACH (holder, holders) {
        const sc_package *package = (*holder)->package;
        /* Python opens an extension with nothing else loaded, unless the package's source sees to it. A plain
         * library is opened by the package itself, in an order that works. */
        bool loads_it = package != own || !python->is_extension || sc_source_names(arena, own, name);
        if (loads_it && sc_list_has_package(required, package) && !strstr((*holder)->row->path, "/stubs/"))
            return sc_place_of_row(arena, package, (*holder)->row);
    }
    return (sc_place){0};
}

bool sc_is_for_python(sc_arena *arena, const char *path, const char *version)
{
    /* These suffixes came with PEP 803. */
    if (version && sc_glob("*.abi3[t-]*so", sc_basename(path)))
        return sc_version_compare(version, "3.15") >= 0;
    const char *tag = sc_python_tag(path);
    return !tag || !version ||
           sc_starts(tag + strcspn(tag, "3"), sc_format(arena, "%s-", sc_replace(arena, version, ".", "")));
}

/* A snapshot may lack the libpython of an interpreter that lies on this machine. */
static bool can_be_read(sc_arena *arena, const sc_interpreter *python, const sc_loader *loader)
{
    sc_candidate found;
    SC_EACH (name, python->file->is.dso->needed)
        if (sc_starts(*name, "libpython") && python->place.tree != loader->tree &&
            (!sc_locate(arena, loader, sc_program_at(arena, python->place, python->file), *name, &found) ||
             !found.rule))
            return false;
    return python->file->is.machine == loader->abi->machine;
}

static sc_interpreter find_interpreter(sc_arena *arena, sc_target *target, const sc_python *python,
                                       const sc_loader *loader)
{
    const char *path = python->module.path ? python->module.path : "";
    sc_place home =
        python->site.tree ? python->site : (sc_place){python->module.tree, sc_dirname(arena, path)};
    sc_interpreter found = python->site.tree ? sc_environment_of(arena, target, home)->interpreter
                                             : sc_interpreter_of_site(arena, target, home);
    /* A module in another environment's site is not for the active one's interpreter. */
    bool is_wheel = home.tree != target->tree && home.tree != target->local;
    if (!found.file && (is_wheel || !sc_prefix_of_site(arena, home.path)))
        found = sc_interpreter_of_target(arena, target);
    bool fits =
        found.file && can_be_read(arena, &found, loader) && sc_is_for_python(arena, path, found.version);
    return fits ? found : (sc_interpreter){0};
}

/* An extension that links with a framework is imported after it. */
static void add_loaded_first(sc_arena *arena, sc_place site, const sc_python *python, const sc_dso *dso,
                             sc_loader *loader)
{
    SC_EACH (row, sc_known_python_packages.members) {
        const char *inside = sc_get_text(row->value, "inside");
        bool comes_after = inside && python->site.tree &&
                           sc_starts(python->module.path, sc_path(arena, python->site.path, inside));
        SC_EACH (name, dso->needed)
            comes_after = comes_after || sc_matches(row->value, "needed", *name);
        SC_EACH (key, sc_is_windows(loader) ? SC_STRINGS("dll_directories") : SC_STRINGS("global", "local"))
            SC_EACH (path, sc_get_strings(arena, comes_after ? row->value : NULL, *key)) {
                sc_place place = {site.tree, sc_path(arena, site.path, *path)};
                if (sc_is_windows(loader))
                    SC_PUSH(arena, loader->package_directories, place);
                else
                    SC_PUSH(arena, loader->opened_first, {place, sc_equal(*key, "global")});
            }
    }
}

static void add_packages(sc_arena *arena, sc_target *target, const sc_python *python, const sc_module *module,
                         sc_loader *loader)
{
    const sc_environment *environment =
        python->site.tree ? sc_environment_of(arena, target, python->site) : NULL;
    sc_places sites = {0};
    if (environment) {
        SC_APPEND(arena, sites, environment->sites);
        if (!sc_is_windows(loader))
            SC_APPEND(arena, loader->package_directories, environment->package_directories);
    }
    /* A wheel, or a module outside any site, meets the target's packages. */
    SC_EACH (path, python->site.tree == target->tree ? (sc_strings){0} : sc_sites(arena, target)) {
        SC_PUSH(arena, sites, {target->tree, *path});
        if (!environment && !sc_is_windows(loader))
            sc_add_package_directories(arena, (sc_place){target->tree, *path}, &loader->package_directories);
    }
    SC_EACH (site, sites)
        if (module->file->is.kind == SC_SHARED && !loader->this_process)
            add_loaded_first(arena, *site, python, module->file->is.dso, loader);
}

void sc_python_set_up(sc_arena *arena, sc_target *target, sc_modules modules, sc_python *python,
                      sc_loader *loader)
{
    const sc_module *first = NULL;
    SC_EACH (module, modules) {
        const sc_contents *is = &(*module)->file->is;
        if (is->kind == SC_SHARED && (loader->host.count || sc_is_windows(loader)))
            python->is_extension |=
                sc_python_tag((*module)->name) || sc_has_python_entry(arena, is->dso, (*module)->name);
        if (!first && is->dso)
            first = *module;
    }
    python->loads_it = python->is_extension || python->site.tree;
    bool is_hosted = loader->host.count && (python->loads_it || (first && first->cache));
    if (!first || !(is_hosted || sc_is_windows(loader)))
        return;
    python->module = first->place;
    if (sc_is_windows(loader))
        sc_windows_python_set_up(arena, target, first, python, loader);
    add_packages(arena, target, python, first, loader);
    if (first->file->is.kind == SC_PROGRAM || loader->program || sc_is_windows(loader))
        return;
    /* Both import and ctypes open with RTLD_NOW. A JIT may be lazy, and calls all that its module needs. */
    loader->binds_now = !loader->lazy;
    if (loader->this_process)
        return;

    sc_interpreter interpreter =
        target->host ? (sc_interpreter){0} : find_interpreter(arena, target, python, loader);
    python->is_assumed = !interpreter.file;
    if (interpreter.file)
        loader->program = sc_program_at(arena, interpreter.place, interpreter.file);
    /* Python is a C program: it has no libstdc++ to lend. A JIT has one, and its own libraries. */
    if (!target->host && !first->cache)
        loader->host =
            interpreter.file ? sc_list_of(arena, SC_LIBC) : sc_words(arena, SC_LIBC ":libm.so.6", ":");
}
