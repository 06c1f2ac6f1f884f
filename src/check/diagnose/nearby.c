#include "check/diagnose/diagnosers.h"

#include "check/target/environment.h"
#include "check/target/runtimes.h"
#include "core/format/file_names.h"
#include "core/resolve/resolve.h"

enum { MOST_NEIGHBOURS = 256 };

static void add_directory(sc_diagnosis *diagnosis, sc_map *seen, sc_tree *tree, const char *path)
{
    sc_arena *arena = diagnosis->arena;
    /* A system directory holds a thousand libraries, and nothing in it was "left out". */
    if (sc_map_add(arena, seen, sc_format(arena, "%p %s", (void *)tree, path), tree) &&
        !sc_is_default_directory(diagnosis->resolution->search->loader.abi, path))
        SC_PUSH(arena, diagnosis->nearby->directories, {tree, path});
}

sc_places sc_nearby_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    sc_places *places = &diagnosis->nearby->directories;
    if (places->count)
        return *places;
    sc_map seen = {0};
    SC_EACH (entry, diagnosis->resolution->search->path) {
        sc_place at = entry->place;
        add_directory(diagnosis, &seen, at.tree,
                      sc_is_directory(arena, at.tree, at.path) ? at.path : sc_dirname(arena, at.path));
    }
    SC_EACH (module, diagnosis->resolution->modules) {
        sc_place at = (*module)->place;
        if (!at.path)
            continue;
        const char *directory = sc_dirname(arena, at.path);
        add_directory(diagnosis, &seen, at.tree, directory);
        add_directory(diagnosis, &seen, at.tree, sc_path(arena, directory, "lib"));
        add_directory(diagnosis, &seen, at.tree, sc_path(arena, sc_dirname(arena, directory), "lib"));
    }
    return *places;
}

static void add_files(sc_arena *arena, sc_place directory, bool archives, size_t most, sc_places *files)
{
    sc_strings names = sc_list(arena, directory.tree, directory.path);
    SC_EACH (name, names)
        if ((archives ? sc_ends(*name, ".a") : sc_is_library_name(*name)) && files->count < most)
            SC_PUSH(arena, *files, {directory.tree, sc_path(arena, directory.path, *name)});
}

sc_places sc_nearby_files(sc_diagnosis *diagnosis, bool archives)
{
    sc_places directories = diagnosis->nearby->listed ? (sc_places){0} : sc_nearby_directories(diagnosis);
    diagnosis->nearby->listed = true;
    SC_EACH (directory, directories)
        for (int kind = 0; kind < 2; kind++)
            add_files(diagnosis->arena, *directory, kind, MOST_NEIGHBOURS, &diagnosis->nearby->files[kind]);
    return diagnosis->nearby->files[archives];
}

static sc_places installed_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    sc_tree *tree = diagnosis->target->tree;
    sc_places *directories = &diagnosis->installed_directories;
    if (!sc_is_news(diagnosis, "directories", "installed"))
        return *directories;
    sc_strings sites = sc_setup_sites(arena, diagnosis->setup);
    SC_EACH (site, sites)
        sc_add_package_directories(arena, (sc_place){tree, *site}, directories);
    sc_strings toolkits = sc_expand(arena, tree, "/", "/usr/local/cuda*/lib64");
    SC_EACH (path, toolkits)
        SC_PUSH(arena, *directories, {tree, *path});
    return *directories;
}

sc_places sc_installed_libraries(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = &diagnosis->resolution->search->loader;
    sc_places files = {0}, directories = installed_directories(diagnosis);
    sc_strings paths = sc_words(arena, loader->library_path, ":;"),
               sites = sc_setup_sites(arena, diagnosis->setup);
    /* conda keeps libraries in PREFIX/lib, two steps above its site. */
    SC_EACH (site, sites)
        SC_PUSH(arena, paths, sc_dirname(arena, sc_dirname(arena, *site)));
    SC_EACH (path, paths)
        add_files(arena, (sc_place){loader->tree, sc_path(arena, loader->working_directory, *path)}, false,
                  SIZE_MAX, &files);
    SC_EACH (directory, directories)
        add_files(arena, *directory, false, SIZE_MAX, &files);
    for (size_t i = 0; i < loader->cache.count; i++)
        SC_PUSH(arena, files, {loader->tree, sc_ldcache_entry(&loader->cache, i).path});
    /* A static library may need the hidden names of another, which its shared library does not export. */
    sc_modules modules = diagnosis->resolution->modules;
    sc_place first = modules.count ? modules.at[0]->place : (sc_place){0};
    if (first.path && sc_ends(first.path, ".a"))
        add_files(arena, (sc_place){first.tree, sc_dirname(arena, first.path)}, true, SIZE_MAX, &files);
    return files;
}

sc_places sc_other_copies(sc_diagnosis *diagnosis, const sc_library *needer, const char *name,
                          const sc_file *loaded)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->resolution->process->loader;
    sc_candidates candidates = sc_candidates_for(arena, loader, needer, name);
    sc_places lists[] = {sc_nearby_directories(diagnosis), installed_directories(diagnosis)};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (directory, lists[i])
            SC_PUSH(arena, candidates,
                    {{directory->tree, sc_path(arena, directory->path, sc_basename(name))}});

    SC_EACH (profile, diagnosis->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            sc_choice choice = sc_is_file_of(runtime, name)
                                   ? sc_find_runtime(arena, diagnosis->target, runtime,
                                                     sc_setup_sites(arena, diagnosis->setup))
                                   : (sc_choice){0};
            SC_EACH (path, choice.paths)
                SC_PUSH(
                    arena, candidates,
                    {{diagnosis->target->tree, sc_path(arena, sc_dirname(arena, *path), sc_basename(name))}});
        }

    sc_places copies = {0};
    SC_EACH (candidate, candidates) {
        const sc_file *file = sc_open(arena, candidate->place.tree, candidate->place.path);
        bool known = file == loaded;
        SC_EACH (copy, copies)
            known |= sc_open(arena, copy->tree, copy->path) == file;
        if (!known && file->is.kind == SC_SHARED && file->is.machine == loader->abi->machine &&
            !sc_is_stub(diagnosis->resolution->search, candidate->place.path, file))
            SC_PUSH(arena, copies, {candidate->place.tree, sc_tidy_path(arena, candidate->place)});
    }
    return copies;
}
