#include "environment/model/usage.h"

#include "check/target/node.h"
#include "check/target/python.h"

const char *const sc_usage_lists[] = {"modules", "libraries", "tools"};

static const char *first_in(sc_arena *arena, const sc_target *target, sc_strings places, const char *pattern)
{
    SC_EACH (place, places)
        SC_EACH (path, sc_expand(arena, target->tree, *place, pattern))
            if (!sc_is_directory(arena, target->tree, *path))
                return *path;
    return NULL;
}

/* A job's environment is active, whether or not the scan's is. */
static const char *find_tool(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                             const char *name)
{
    const char *own =
        environment && environment->prefix ? sc_format(arena, "%s/bin/%s", environment->prefix, name) : NULL;
    return own && sc_exists(arena, target->tree, own) ? own : sc_which(arena, target, name);
}

static const char *prefix_of_tool(sc_arena *arena, const sc_target *target, const char *tool)
{
    return tool ? sc_dirname(arena, sc_dirname(arena, sc_real_path(arena, target->tree, tool))) : NULL;
}

sc_strings sc_usage_places(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                           const char *in, const char *asker)
{
    sc_strings places = {0};
    if (sc_equal(in, "site") && environment)
        SC_EACH (site, environment->sites)
            SC_PUSH(arena, places, site->path);
    if (sc_equal(in, "asker") && asker)
        places =
            sc_words(arena, prefix_of_tool(arena, target, find_tool(arena, target, environment, asker)), "");
    if (sc_equal(in, "toolkit")) {
        const char *root = sc_target_variable(target, "CUDA_HOME");
        root = root ? root : sc_target_variable(target, "CUDA_PATH");
        root = root ? root : prefix_of_tool(arena, target, sc_which(arena, target, "nvcc"));
        places = sc_words(arena, root ? root : "/usr/local/cuda", "");
    }
    return places;
}

static const char *find_library(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                                const char *name, const char *asker)
{
    sc_loader loader = sc_target_loader(arena, target, 0);
    if (environment && environment->interpreter.file && environment->interpreter.file->is.dso)
        loader.program = sc_program_at(arena, environment->interpreter.place, environment->interpreter.file);
    const char *path =
        asker ? first_in(arena, target, sc_usage_places(arena, target, environment, "site", NULL), asker)
              : NULL;
    const sc_file *file = path ? sc_open(arena, target->tree, path) : NULL;
    /* dlopen searches the DT_RUNPATH of the file that calls it. */
    const sc_library *caller =
        file && file->is.dso ? sc_program_at(arena, (sc_place){target->tree, path}, file) : loader.program;
    sc_candidate found;
    return sc_locate(arena, &loader, caller, name, &found) ? found.place.path : NULL;
}

const char *sc_find_used(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                         sc_used_kind kind, const sc_value *entry)
{
    const char *name = sc_get_text(entry, "name"), *asker = sc_get_text(entry, "asker"),
               *in = kind == SC_USED_MODULE ? "site" : sc_get_text(entry, "in");
    sc_strings places = sc_usage_places(arena, target, environment, in, asker);
    if (kind == SC_USED_MODULE) {
        const char *stem = sc_replace(arena, name, ".", "/");
        SC_EACH (place, places)
            SC_EACH (build, sc_expand(arena, target->tree, *place, sc_format(arena, "%s.*so", stem)))
                if (sc_is_for_python(arena, *build, environment->interpreter.version))
                    return *build;
        return NULL;
    }
    const char *path = sc_get_text(entry, "path");
    if (in)
        return first_in(arena, target, places, path ? path : name);
    return kind == SC_USED_TOOL ? find_tool(arena, target, environment, name)
                                : find_library(arena, target, environment, name, asker);
}

static const char *without_digits(sc_arena *arena, const char *name)
{
    return sc_join(arena, sc_words(arena, name, "0123456789"), "");
}

/* A package may come in a build for each CUDA version, with that number in its name. */
static const sc_package *successor_of(sc_arena *arena, const sc_target *target,
                                      const sc_environment *environment, const char *name)
{
    if (!name || !environment)
        return NULL;
    const sc_catalog *catalog = sc_catalog_at(arena, target->catalogs, environment->site, SC_PIP);
    const sc_package *found = sc_installed(catalog, name);
    SC_EACH (package, catalog->packages)
        if (!found && sc_equal(without_digits(arena, package->name), without_digits(arena, name)))
            found = package;
    return found;
}

static bool has_changed(const sc_used *used)
{
    return used->package && (!sc_equal(used->package->name, sc_get_text(used->entry, "package")) ||
                             !sc_equal(used->package->version, sc_get_text(used->entry, "version")));
}

static void look_up_list(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                         sc_used_kind kind, sc_members entries, sc_used_list *all)
{
    SC_EACH (entry, entries) {
        /* The driver's libraries come with the node, and what a tool starts with that tool. */
        bool is_of_driver = sc_is_driver_library(sc_get_text(entry->value, "name")),
             is_of_tool = sc_equal(sc_get_text(entry->value, "in"), "asker");
        if ((is_of_driver && (!target->driver.probed || target->snapshot)) ||
            (is_of_tool &&
             !sc_usage_places(arena, target, environment, "asker", sc_get_text(entry->value, "asker")).count))
            continue;
        sc_used used = {kind, entry->value, sc_find_used(arena, target, environment, kind, entry->value),
                        successor_of(arena, target, environment, sc_get_text(entry->value, "package"))};
        if (used.path && sc_nodes_lack(arena, target, used.path, false))
            used.path = NULL;
        if (!is_of_driver || !used.path)
            SC_PUSH(arena, *all, used);
    }
}

sc_used_list sc_look_up_usage(sc_arena *arena, const sc_target *target, const sc_environment *environment,
                              sc_members files)
{
    sc_used_list all = {0};
    SC_EACH (file, files)
        for (sc_used_kind kind = 0; kind < SC_KINDS_OF_USE; kind++)
            look_up_list(arena, target, environment, kind, sc_get_members(file->value, sc_usage_lists[kind]),
                         &all);
    bool any_has_changed = false;
    SC_EACH (used, all)
        any_has_changed |= has_changed(used);
    /* A later release of one package may do without another. */
    SC_EACH (used, all)
        used->is_outdated = !used->path && sc_get(used->entry, "package") &&
                            (used->package ? has_changed(used) : any_has_changed);
    return all;
}
