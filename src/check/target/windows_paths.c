#include "check/target/target.h"

#include <ctype.h>

/* NULL if it is not there. */
static const char *below_in_any_case(sc_arena *arena, sc_place top, const char *path)
{
    SC_EACH (step, sc_words(arena, path, "\\/"))
        top.path = top.path ? sc_find_in_any_case(arena, top, *step) : NULL;
    return top.path;
}

static bool has_drive(const char *path)
{
    return isalpha((unsigned char)path[0]) && path[1] == ':' && (path[2] == '\\' || path[2] == '/');
}

static const char *on_drive_above(sc_arena *arena, const sc_target *target, const char *near,
                                  const char *path)
{
    for (const char *top = target->root || !near ? "/" : near;; top = sc_dirname(arena, top)) {
        const char *found = below_in_any_case(arena, (sc_place){target->tree, top}, path);
        if (found || *top != '/' || !top[1])
            return found;
    }
}

const char *sc_path_from_windows(sc_arena *arena, const sc_target *target, const char *near, const char *path)
{
    if (!has_drive(path))
        return path;
    if (SC_NATIVE_MACHINE & SC_WINDOWS && !target->root)
        return sc_absolute(arena, path);
    const char *found = on_drive_above(arena, target, near, path + strlen("C:"));
    return found ? found : sc_replace(arena, path + strlen("C:"), "\\", "/");
}

sc_strings sc_windows_path_list(sc_arena *arena, const sc_target *target, const char *list)
{
    sc_strings paths = sc_words(arena, list, list && (strchr(list, ';') || has_drive(list)) ? ";" : ":");
    SC_EACH (path, paths)
        *path = sc_path_from_windows(arena, target, target->working_directory,
                                     sc_replace(arena, *path, "\"", ""));
    return paths;
}

void sc_add_windows_folders(sc_arena *arena, const sc_target *target, const char *near, sc_loader *loader)
{
    const char *root =
        SC_NATIVE_MACHINE & SC_WINDOWS && !target->root ? sc_target_variable(target, "SYSTEMROOT") : NULL;
    loader->system32 =
        root ? sc_find_in_any_case(arena, (sc_place){target->tree, sc_absolute(arena, root)}, "System32")
             : on_drive_above(arena, target, near, "Windows/System32");
    loader->path_folders = sc_windows_path_list(arena, target, sc_target_variable(target, "PATH"));
}
