#include "check/diagnose/diagnosers.h"

#include "core/loader/open.h"

#define SET_VARIABLE "export {fix_variable}={fix_paths:path}||unset {fix_variable}"
#define SET_IN_POWERSHELL "$env:{fix_variable} = {fix_paths:ps}||Remove-Item Env:{fix_variable}"
#define SET_ARGUMENTS "use the search path {--libs} {fix_paths:path}||leave it out of the search path"
#define ALL_RESOLVE "with it, [[{symbols|the symbol resolves|all of them resolve}||the modules resolve]]"

typedef enum { DOES_NOT_HELP, HELPS, MENDS_ALL } effect;

static effect effect_of(sc_diagnosis *diagnosis, const sc_search *changed, sc_strings cured)
{
    const sc_resolution *before = diagnosis->resolution,
                        *after = sc_resolve(diagnosis->arena, changed, before->modules);
    SC_EACH (name, cured)
        if (sc_map_get(&after->failures, *name))
            return DOES_NOT_HELP;
    SC_EACH (name, sc_map_keys(diagnosis->arena, &after->failures))
        if (!sc_map_get(&before->failures, *name))
            return DOES_NOT_HELP;
    if (after->duplicates.count > before->duplicates.count)
        return DOES_NOT_HELP;
    return after->failures.count ? HELPS : MENDS_ALL;
}

static sc_fix try_search_path(sc_diagnosis *diagnosis, sc_search_path path, const char *variable,
                              sc_strings cured)
{
    sc_arena *arena = diagnosis->arena;
    sc_search changed = *diagnosis->search;
    changed.path = path;
    sc_fix fix = {variable ? SET_VARIABLE : SET_ARGUMENTS, .variable = variable};
    bool is_windows = sc_is_windows(&changed.loader);
    fix.text = variable && is_windows ? SET_IN_POWERSHELL : fix.text;
    /* No entry that is offered may itself be broken, or a stub. */
    sc_strings sound = {cured.at, cured.count, cured.count};
    SC_EACH (entry, path) {
        if (variable && strchr(entry->place.path, is_windows ? ';' : ':'))
            return (sc_fix){0};
        SC_PUSH(arena, fix.paths, entry->place.path);
        SC_PUSH(arena, sound, entry->place.path);
    }
    effect result = effect_of(diagnosis, &changed, sound);
    if (result == MENDS_ALL)
        fix.checked = diagnosis->is_alone ? "with it, this module resolves" : ALL_RESOLVE;
    return result == DOES_NOT_HELP ? (sc_fix){0} : fix;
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
    /* Python has no search path of ours. What it can be given is a preload. */
    const sc_search_path *old = &diagnosis->search->path;
    if (diagnosis->setup->python.loads_it && !old->count && !variable && files.count == 1)
        return sc_fix_preload(diagnosis, files.at[0], cured);
    /* Arguments override every variable, so a fix has to take the form that the search path came in. */
    sc_path_entry like = old->count ? old->at[0] : (sc_path_entry){.variable = variable};
    sc_search_path path = {0};
    sc_strings names = {0};
    SC_EACH (file, files) {
        like.place = *file;
        SC_PUSH(arena, path, like);
        SC_PUSH(arena, names, sc_basename(file->path));
    }
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        bool wanted = (how & SC_KEEP_IDLE) || source->bound || source->file->is.kind == SC_DIRECTORY;
        if (!source->in_directory && wanted && !is_broken(resolution, source) &&
            !sc_contains(names, sc_basename(source->place.path)))
            SC_PUSH(arena, path, *source->entry);
    }
    sc_fix fix = try_search_path(diagnosis, path, like.variable, cured);
    if (fix.text)
        diagnosis->path_fix = fix;
    return fix;
}

sc_places sc_meant_by(sc_diagnosis *diagnosis, const sc_path_entry *entry)
{
    sc_arena *arena = diagnosis->arena;
    sc_repair repair = sc_repair_entry(arena, entry->typed, sc_target_variable(diagnosis->target, "HOME"));
    sc_places files = {0};
    SC_EACH (meant, repair.meant) {
        const char *path = sc_path(arena, diagnosis->loader->working_directory, *meant);
        if (repair.slip && sc_exists(arena, entry->place.tree, path))
            SC_PUSH(arena, files, {entry->place.tree, path});
    }
    return files;
}

sc_fix sc_fix_entries(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    const sc_resolution *resolution = diagnosis->resolution;
    sc_search_path path = {0};
    SC_EACH (source, resolution->sources) {
        sc_path_entry entry = *(*source)->entry;
        if ((*source)->in_directory)
            continue;
        sc_places sound = {&(*source)->place, 1, 1};
        SC_EACH (file, is_broken(resolution, *source) ? sc_meant_by(diagnosis, &entry) : sound) {
            entry.place = *file;
            SC_PUSH(arena, path, entry);
        }
    }
    sc_strings failures = sc_map_keys(arena, &resolution->failures);
    sc_fix fix = try_search_path(diagnosis, path, diagnosis->search->path.at[0].variable, failures);
    return fix.text ? fix : diagnosis->path_fix;
}

/* A variable reaches every program that the shell starts. So what it brings in must load in one that has
 * nothing but libc, and must not replace that libc. */
static bool spares_other_programs(sc_diagnosis *diagnosis, const sc_loader *changed)
{
    sc_arena *arena = diagnosis->arena;
    sc_loader plain = sc_target_loader(arena, diagnosis->target, changed->abi->machine);
    plain.this_process = false;
    plain.host = sc_list_of(arena, SC_LIBC);
    sc_candidate found;
    const sc_file *libc = sc_locate(arena, &plain, NULL, SC_LIBC, &found);
    plain.library_path = changed->library_path;
    plain.preload = NULL;
    if (sc_locate(arena, &plain, NULL, SC_LIBC, &found) != libc)
        return false;

    sc_process *process = sc_process_new(arena, &plain);
    SC_EACH (name, sc_words(arena, changed->preload, ": ")) {
        const sc_file *file = sc_locate(arena, &plain, NULL, *name, &found);
        if (file && file->is.dso)
            SC_EACH (fault, sc_process_open(process, found.place, file, 0)->faults)
                if (!fault->at_call && fault->kind != SC_STATIC_TLS)
                    return false;
    }
    return true;
}

/* The variable's value with `first` in front, and without what leads to `unwanted`. Either may be NULL. */
typedef struct edit {
    bool of_preload; /* or else of LD_LIBRARY_PATH */
    const char *first, *unwanted;
} edit;

static sc_fix try_variable(sc_diagnosis *diagnosis, edit change, sc_place good, sc_strings cured)
{
    sc_arena *arena = diagnosis->arena;
    sc_search changed = *diagnosis->search;
    if (sc_is_windows(&changed.loader))
        return (sc_fix){0};
    const char **value = change.of_preload ? &changed.loader.preload : &changed.loader.library_path;
    sc_strings parts = sc_words(arena, change.first, "");
    SC_EACH (part, sc_words(arena, *value, ":;")) {
        const char *path = sc_normalize(arena, sc_path(arena, changed.loader.working_directory, *part));
        if (!change.unwanted || !sc_equal(path, sc_normalize(arena, change.unwanted)))
            sc_add_once(arena, &parts, *part);
    }
    *value = sc_join(arena, parts, ":");
    /* The fix is for the next start, when nothing is loaded yet. */
    changed.loader.restarted = true;
    /* With no names to go by, the loader itself must come to the good copy. */
    bool reaches = cured.count || change.of_preload ||
                   sc_locate(arena, &changed.loader, NULL, sc_basename(good.path), &(sc_candidate){0}) ==
                       sc_open(arena, good.tree, good.path);
    effect result = reaches ? effect_of(diagnosis, &changed, cured) : DOES_NOT_HELP;
    /* A preload is the last resort, and not worth its risk for half a cure. */
    if (result == DOES_NOT_HELP || (change.of_preload && parts.count && result != MENDS_ALL) ||
        !spares_other_programs(diagnosis, &changed.loader))
        return (sc_fix){0};
    return (sc_fix){SET_VARIABLE, result == MENDS_ALL ? "the loader then takes a copy that works" : NULL,
                    change.of_preload ? "LD_PRELOAD" : "LD_LIBRARY_PATH", parts};
}

sc_fix sc_fix_preload(sc_diagnosis *diagnosis, sc_place library, sc_strings cured)
{
    const char *path = sc_tidy_path(diagnosis->arena, library);
    /* LD_PRELOAD has no way to quote its separators. */
    return strpbrk(path, ": ") ? (sc_fix){0} : try_variable(diagnosis, (edit){true, path}, library, cured);
}

sc_fix sc_fix_loader(sc_diagnosis *diagnosis, const sc_candidate *bad, sc_place good, sc_strings cured)
{
    sc_arena *arena = diagnosis->arena;
    sc_fix fix = {0};
    if (bad && bad->rule == SC_BY_LIBRARY_PATH)
        fix = try_variable(diagnosis, (edit){.unwanted = sc_dirname(arena, bad->place.path)}, good, cured);
    if (bad && bad->rule == SC_BY_PRELOAD)
        fix = try_variable(diagnosis, (edit){true, .unwanted = bad->place.path}, good, cured);
    if (!fix.text)
        fix = try_variable(diagnosis, (edit){.first = sc_dirname(arena, good.path)}, good, cured);
    return fix.text ? fix : sc_fix_preload(diagnosis, good, cured);
}

sc_strings sc_before_library_path(sc_arena *arena, const sc_target *target, sc_strings directories)
{
    SC_EACH (directory, sc_words(arena, sc_target_variable(target, "LD_LIBRARY_PATH"), ":;"))
        if (directories.count)
            sc_add_once(arena, &directories, *directory);
    return directories;
}
