/* Fixes that name a path. Each is tried by resolving again before it is offered. */
#include "base/quote.h"
#include "diagnose/diagnose.h"

static bool cures(sc_diagnosis *diagnosis, const sc_search *changed, sc_strings cured)
{
    const sc_resolution *before = diagnosis->resolution,
                        *after = sc_resolve(diagnosis->arena, changed, before->modules);
    SC_EACH (name, cured)
        if (sc_map_get(&after->failures, *name))
            return false;
    sc_strings remaining = sc_map_keys(diagnosis->arena, &after->failures);
    SC_EACH (name, remaining)
        if (!sc_map_get(&before->failures, *name))
            return false;
    return after->duplicates.count <= before->duplicates.count;
}

static const char *assignment(sc_arena *arena, const char *variable, sc_strings parts)
{
    if (!parts.count)
        return sc_format(arena, "unset %s", variable);
    return sc_format(arena, "export %s=%s", variable, sc_shell_word(arena, sc_join(arena, parts, ":")));
}

static sc_fix try_entries(sc_diagnosis *diagnosis, sc_search_path entries, const char *variable,
                          sc_strings cured, const char *checked)
{
    sc_arena *arena = diagnosis->arena;
    sc_search changed = *diagnosis->resolution->search;
    changed.path = entries;
    sc_strings paths = {0};
    SC_EACH (entry, entries) {
        if (variable && strchr(entry->place.path, ':'))
            return (sc_fix){0};
        SC_PUSH(arena, paths, entry->place.path);
    }
    /* No entry that is offered may itself be broken, or a stub. */
    sc_strings sound = {0};
    SC_EACH (name, cured)
        SC_PUSH(arena, sound, *name);
    SC_EACH (path, paths)
        SC_PUSH(arena, sound, *path);
    if (!cures(diagnosis, &changed, sound))
        return (sc_fix){0};
    if (variable)
        return (sc_fix){assignment(arena, variable, paths), checked};
    return (sc_fix){paths.count ? sc_format(arena, "use the search path -L %s",
                                            sc_shell_word(arena, sc_join(arena, paths, ":")))
                                : "leave it out of the search path",
                    checked};
}

static bool is_broken(const sc_resolution *resolution, const sc_source *source)
{
    return sc_map_get(&resolution->failures, source->place.path) ||
           (source->opening && !source->opening->usable);
}

sc_fix sc_fix_search_path(sc_diagnosis *diagnosis, sc_places files, const char *variable, unsigned how,
                          sc_strings cured)
{
    sc_arena *arena = diagnosis->arena;
    const sc_resolution *resolution = diagnosis->resolution;
    /* Arguments override every variable, so a fix has to take the form that the search path came in. */
    sc_path_entry like = resolution->search->path.count ? resolution->search->path.at[0]
                                                        : (sc_path_entry){.variable = variable};
    sc_search_path entries = {0};
    sc_strings names = {0};
    SC_EACH (file, files) {
        like.place = *file;
        SC_PUSH(arena, entries, like);
        SC_PUSH(arena, names, sc_basename(file->path));
    }
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        bool wanted = (how & SC_KEEP_IDLE) || source->bound || source->file->is.kind == SC_DIRECTORY;
        if (!source->in_directory && wanted && !is_broken(resolution, source) &&
            !sc_contains(names, sc_basename(source->place.path)))
            SC_PUSH(arena, entries, *source->entry);
    }
    const char *checked =
        cured.count == 1 ? "it defines the symbol" : sc_format(arena, "it defines all %zu", cured.count);
    sc_fix fix = try_entries(diagnosis, entries, like.variable, cured,
                             cured.count ? checked : "the modules resolve with it");
    if (fix.text)
        diagnosis->path_fix = fix;
    return fix;
}

sc_fix sc_fix_entries(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    const sc_resolution *resolution = diagnosis->resolution;
    sc_search_path entries = {0};
    SC_EACH (at, resolution->sources) {
        sc_path_entry entry = *(*at)->entry;
        if ((*at)->in_directory)
            continue;
        if (!is_broken(resolution, *at)) {
            SC_PUSH(arena, entries, entry);
            continue;
        }
        sc_repair repair = sc_repair_entry(arena, entry.typed, diagnosis->home);
        SC_EACH (meant, repair.meant) {
            entry.place.path = sc_path(arena, resolution->search->loader.working_directory, *meant);
            if (repair.slip && sc_exists(arena, entry.place.tree, entry.place.path))
                SC_PUSH(arena, entries, entry);
        }
    }
    return try_entries(diagnosis, entries, resolution->search->path.at[0].variable,
                       sc_map_keys(arena, &resolution->failures), "the modules resolve with it");
}

static sc_fix try_variable(sc_diagnosis *diagnosis, bool preload, sc_strings parts, sc_place good,
                           sc_strings cured)
{
    sc_search changed = *diagnosis->resolution->search;
    *(preload ? &changed.loader.preload : &changed.loader.library_path) =
        sc_join(diagnosis->arena, parts, ":");
    /* With no names to go by, the loader itself must come to the good copy. */
    sc_candidate found;
    bool reaches = cured.count || preload ||
                   sc_locate(diagnosis->arena, &changed.loader, NULL, sc_basename(good.path), &found) ==
                       sc_open(diagnosis->arena, good.tree, good.path);
    if (!reaches || !cures(diagnosis, &changed, cured))
        return (sc_fix){0};
    return (sc_fix){assignment(diagnosis->arena, preload ? "LD_PRELOAD" : "LD_LIBRARY_PATH", parts),
                    "the loader then takes a copy that works"};
}

/* The variable's value with `first` in front, and without what leads to `unwanted`. Either may be NULL. */
static sc_strings edited(sc_diagnosis *diagnosis, const char *value, const char *first, const char *unwanted)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings parts = sc_words(arena, value, ":;"), kept = {0};
    if (first)
        SC_PUSH(arena, kept, first);
    SC_EACH (part, parts) {
        const char *path = sc_normalize(
            arena, sc_path(arena, diagnosis->resolution->search->loader.working_directory, *part));
        if (!unwanted || !sc_equal(path, sc_normalize(arena, unwanted)))
            sc_add_once(arena, &kept, *part);
    }
    return kept;
}

sc_fix sc_fix_loader(sc_diagnosis *diagnosis, const sc_candidate *bad, sc_place good, sc_strings cured)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = &diagnosis->resolution->search->loader;
    const char *path = sc_normalize(arena, good.path);
    sc_fix fix = {0};
    if (bad && sc_equal(bad->rule, "LD_LIBRARY_PATH"))
        fix = try_variable(diagnosis, false,
                           edited(diagnosis, loader->library_path, NULL, sc_dirname(arena, bad->place.path)),
                           good, cured);
    if (bad && sc_equal(bad->rule, "LD_PRELOAD"))
        fix = try_variable(diagnosis, true, edited(diagnosis, loader->preload, NULL, bad->place.path), good,
                           cured);
    if (!fix.text)
        fix =
            try_variable(diagnosis, false,
                         edited(diagnosis, loader->library_path, sc_dirname(arena, path), NULL), good, cured);
    if (!fix.text)
        fix = try_variable(diagnosis, true, edited(diagnosis, loader->preload, path, NULL), good, cured);
    return fix;
}

static void add_directory(sc_diagnosis *diagnosis, sc_places *places, sc_tree *tree, const char *path)
{
    SC_EACH (place, *places)
        if (place->tree == tree && sc_equal(place->path, path))
            return;
    /* A system directory holds a thousand libraries, and nothing in it was "left out". */
    if (!sc_is_default_directory(diagnosis->resolution->search->loader.abi, path))
        SC_PUSH(diagnosis->arena, *places, {tree, path});
}

sc_places sc_nearby_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    sc_places places = {0};
    SC_EACH (entry, diagnosis->resolution->search->path) {
        sc_place at = entry->place;
        add_directory(diagnosis, &places, at.tree,
                      sc_is_directory(arena, at.tree, at.path) ? at.path : sc_dirname(arena, at.path));
    }
    SC_EACH (module, diagnosis->resolution->modules) {
        sc_place at = (*module)->place;
        if (!at.path)
            continue;
        const char *directory = sc_dirname(arena, at.path);
        add_directory(diagnosis, &places, at.tree, directory);
        add_directory(diagnosis, &places, at.tree, sc_path(arena, directory, "lib"));
        add_directory(diagnosis, &places, at.tree, sc_path(arena, sc_dirname(arena, directory), "lib"));
    }
    return places;
}

sc_places sc_other_copies(sc_diagnosis *diagnosis, const sc_library *needer, const char *name,
                          const sc_file *loaded)
{
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = diagnosis->resolution->process->loader;
    sc_candidates candidates = sc_candidates_for(arena, loader, needer, name);
    sc_places lists[] = {sc_nearby_directories(diagnosis), diagnosis->known_directories
                                                               ? diagnosis->known_directories(diagnosis)
                                                               : (sc_places){0}};
    for (size_t i = 0; i < SC_COUNT(lists); i++)
        SC_EACH (directory, lists[i])
            SC_PUSH(arena, candidates,
                    {{directory->tree, sc_path(arena, directory->path, sc_basename(name))}, NULL});
    sc_places copies = {0};
    SC_EACH (candidate, candidates) {
        const sc_file *file = sc_open(arena, candidate->place.tree, candidate->place.path);
        bool known = file == loaded;
        SC_EACH (copy, copies)
            known |= sc_open(arena, copy->tree, copy->path) == file;
        if (!known && file->is.kind == SC_SHARED && file->is.machine == loader->abi->machine &&
            !sc_is_stub(diagnosis->resolution->search, candidate->place.path, file))
            SC_PUSH(arena, copies, candidate->place);
    }
    return copies;
}
