#include "check/diagnose/diagnosers.h"

#include "core/format/file_names.h"

enum { MOST_NEIGHBOURS = 256 };

sc_places sc_nearby_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    sc_places all = {0};
    SC_EACH (entry, diagnosis->search->path) {
        sc_place at = entry->place;
        SC_PUSH(arena, all,
                {at.tree, sc_is_directory(arena, at.tree, at.path) ? at.path : sc_dirname(arena, at.path)});
    }
    SC_EACH (module, diagnosis->resolution->modules) {
        sc_place at = (*module)->place;
        if (!at.path)
            continue;
        const char *own = sc_dirname(arena, at.path);
        SC_EACH (path,
                 SC_STRINGS(own, sc_path(arena, own, "lib"), sc_path(arena, sc_dirname(arena, own), "lib")))
            SC_PUSH(arena, all, {at.tree, *path});
    }
    sc_places kept = {0};
    sc_map seen = {0};
    /* A system directory holds a thousand libraries, and nothing in it was "left out". */
    SC_EACH (at, all)
        if (sc_map_add(arena, &seen, sc_format(arena, "%p %s", (void *)at->tree, at->path), at) &&
            !sc_is_default_directory(diagnosis->loader->abi, at->path))
            SC_PUSH(arena, kept, *at);
    return kept;
}

/* A directory is listed once, however many modules fail. */
static sc_places files_in(sc_diagnosis *diagnosis, sc_place directory, bool archives)
{
    sc_arena *arena = diagnosis->arena;
    const char *key = sc_format(arena, "%p %d %s", (void *)directory.tree, archives, directory.path);
    sc_places *files = SC_MAP_ENTRY(arena, &diagnosis->listings, key, sc_places);
    if (sc_is_news(diagnosis, "listing", key))
        SC_EACH (name, sc_list(arena, directory.tree, directory.path))
            if (archives ? sc_ends(*name, ".a") : sc_is_library_name(*name))
                SC_PUSH(arena, *files, {directory.tree, sc_path(arena, directory.path, *name)});
    return *files;
}

sc_places sc_nearby_files(sc_diagnosis *diagnosis, bool archives)
{
    sc_places files = {0};
    SC_EACH (directory, sc_nearby_directories(diagnosis))
        SC_EACH (file, files_in(diagnosis, *directory, archives))
            if (files.count < MOST_NEIGHBOURS)
                SC_PUSH(diagnosis->arena, files, *file);
    return files;
}

/* Those of Python packages and of toolkits. */
static sc_places installed_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    sc_tree *tree = diagnosis->target->tree;
    sc_places *directories = SC_MAP_ENTRY(arena, &diagnosis->listings, "installed", sc_places);
    if (!sc_is_news(diagnosis, "listing", "installed"))
        return *directories;
    SC_EACH (site, sc_setup_sites(arena, diagnosis->setup))
        sc_add_package_directories(arena, (sc_place){tree, *site}, directories);
    SC_EACH (path, sc_expand(arena, tree, "/", "/usr/local/cuda*/lib64"))
        SC_PUSH(arena, *directories, {tree, *path});
    return *directories;
}

sc_places sc_installed_libraries(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->loader;
    sc_strings paths = sc_words(arena, loader->library_path, ":;");
    /* conda keeps libraries in PREFIX/lib, two steps above its site. */
    SC_EACH (site, sc_setup_sites(arena, diagnosis->setup))
        SC_PUSH(arena, paths, sc_dirname(arena, sc_dirname(arena, *site)));
    SC_EACH (directory, installed_directories(diagnosis))
        SC_PUSH(arena, paths, directory->path);
    sc_places files = {0};
    SC_EACH (path, paths) {
        sc_place directory = {loader->tree, sc_path(arena, loader->working_directory, *path)};
        SC_APPEND(arena, files, files_in(diagnosis, directory, false));
    }
    for (size_t i = 0; i < loader->cache.count; i++)
        SC_PUSH(arena, files, {loader->tree, sc_ldcache_entry(&loader->cache, i).path});
    /* A static library may need the hidden names of another, which its shared library does not export. */
    sc_modules modules = diagnosis->resolution->modules;
    sc_place first = modules.count ? modules.at[0]->place : (sc_place){0};
    if (first.path && sc_ends(first.path, ".a"))
        SC_APPEND(arena, files,
                  files_in(diagnosis, (sc_place){first.tree, sc_dirname(arena, first.path)}, true));
    return files;
}

sc_places sc_other_copies(sc_diagnosis *diagnosis, const sc_library *needer, const char *name,
                          const sc_file *loaded)
{
    sc_arena *arena = diagnosis->arena;
    const sc_target *target = diagnosis->target;
    sc_places directories = sc_nearby_directories(diagnosis);
    SC_APPEND(arena, directories, installed_directories(diagnosis));
    const sc_runtime *runtime = sc_runtime_named(target, name);
    if (runtime)
        SC_EACH (path, sc_find_runtime(arena, target, runtime, sc_setup_sites(arena, diagnosis->setup)).paths)
            SC_PUSH(arena, directories, {target->tree, sc_dirname(arena, *path)});
    sc_candidates candidates = sc_candidates_for(arena, diagnosis->loader, needer, name);
    SC_EACH (directory, directories)
        SC_PUSH(arena, candidates, {{directory->tree, sc_path(arena, directory->path, sc_basename(name))}});

    sc_places copies = {0};
    sc_map seen = {0};
    SC_EACH (candidate, candidates) {
        const sc_file *file = sc_open(arena, candidate->place.tree, candidate->place.path);
        bool fits = file->is.kind == SC_SHARED && file->is.machine == diagnosis->loader->abi->machine;
        if (fits && file != loaded && !sc_is_stub(diagnosis->search, candidate->place.path, file) &&
            sc_map_add(arena, &seen, sc_address_key(arena, file), file))
            SC_PUSH(arena, copies, {candidate->place.tree, sc_tidy_path(arena, candidate->place)});
    }
    return copies;
}
