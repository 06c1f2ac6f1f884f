#include "check/target/environment.h"

#include "check/target/sites.h"
#include "core/knowledge/tables.h"

struct sc_environments {
    sc_arena arena; /* its lock is over all that follows */
    SC_VEC(const sc_environment *) known;
    sc_map remembered;
};

sc_environments *sc_environments_new(sc_arena *arena)
{
    sc_environments *all = SC_NEW(arena, sc_environments);
    sc_share(arena, &all->arena);
    return all;
}

const char *sc_recall(const sc_target *target, const char *key)
{
    sc_arena *kept = sc_lock(NULL, &target->environments->arena);
    const char *text = sc_map_get(&target->environments->remembered, key);
    sc_unlock(kept);
    return text;
}

const char *sc_remember(sc_arena *arena, const sc_target *target, const char *key, const char *text)
{
    sc_arena *kept = sc_lock(arena, &target->environments->arena);
    text = sc_dup(kept, text);
    sc_map_set(kept, &target->environments->remembered, sc_dup(kept, key), text);
    sc_unlock(kept);
    return text;
}

static const char *venv_setting(sc_arena *arena, sc_place prefix, const char *key)
{
    return sc_venv_setting(arena, sc_read_text(arena, prefix.tree, sc_path(arena, prefix.path, "pyvenv.cfg")),
                           key);
}

static sc_interpreter interpreter_at(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = sc_open(arena, tree, path);
    if (file->is.kind != SC_PROGRAM)
        return (sc_interpreter){0};
    const char *real = sc_real_path(arena, tree, path), *name = sc_basename(real),
               *prefix = sc_dirname(arena, sc_dirname(arena, real));
    /* A virtual environment's python may be a copy. Then its pyvenv.cfg says where the original is. */
    const char *home = venv_setting(arena, (sc_place){tree, prefix}, "home");
    return (sc_interpreter){{tree, real},
                            file,
                            sc_starts(name, "python3.") ? name + strlen("python") : NULL,
                            home ? sc_dirname(arena, home) : prefix};
}

sc_interpreter sc_interpreter_of_site(sc_arena *arena, const sc_target *target, sc_place site)
{
    const char *prefix = sc_prefix_of_site(arena, site.path);
    if (!prefix)
        return (sc_interpreter){0};
    if (sc_ends(site.path, "/Lib/site-packages"))
        return sc_windows_interpreter(arena, target, (sc_place){site.tree, prefix});
    const char *python = sc_basename(sc_dirname(arena, site.path));
    const char *paths[] = {sc_format(arena, "%s/bin/%s", prefix, python),
                           sc_path(arena, prefix, "bin/python"),
                           sc_equal(prefix, "/usr/local") ? sc_path(arena, "/usr/bin", python) : NULL};
    sc_interpreter found = {0};
    for (size_t i = 0; i < SC_COUNT(paths) && paths[i] && !found.file; i++)
        found = interpreter_at(arena, site.tree, paths[i]);
    if (found.file && !found.version && sc_starts(python, "python3."))
        found.version = python + strlen("python");
    return found;
}

sc_interpreter sc_interpreter_of_target(sc_arena *arena, sc_target *target)
{
    sc_strings sites = sc_sites(arena, target);
    sc_interpreter found = {0};
    for (size_t i = 0; i < sites.count && !found.file; i++)
        found = sc_interpreter_of_site(arena, target, (sc_place){target->tree, sites.at[i]});
    return found;
}

void sc_add_package_directories(sc_arena *arena, sc_place site, sc_places *directories)
{
    SC_EACH (row, sc_known_python_packages.members)
        SC_EACH (pattern, sc_get_members(row->value, "directories"))
            SC_EACH (path, sc_expand(arena, site.tree, site.path, pattern->value->text))
                SC_PUSH(arena, *directories, {site.tree, *path});
}

static bool has_site(sc_arena *arena, sc_strings sites, sc_place site)
{
    const char *real = sc_real_path(arena, site.tree, site.path);
    SC_EACH (path, sites)
        if (sc_equal(*path, site.path) || sc_equal(sc_real_path(arena, site.tree, *path), real)) {
            /* The site keeps the name that its files are known by. */
            *path = site.path;
            return true;
        }
    return false;
}

/* The target's own, if the site is part of that; else that of the site's prefix; else the site alone. */
static sc_strings path_around(sc_arena *arena, sc_target *target, const sc_environment *environment)
{
    sc_place site = environment->site;
    sc_path_builder builder = {arena, target, site.tree};
    if (site.tree == target->tree)
        SC_EACH (path, target->sites)
            SC_PUSH(arena, builder.sites, sc_dup(arena, *path));
    if (has_site(arena, builder.sites, site))
        return builder.sites;
    builder.sites.count = 0;
    if (environment->interpreter.file && site.tree == target->tree)
        sc_add_python_path(&builder);
    if (environment->interpreter.file && !environment->is_virtual && !environment->is_conda &&
        !environment->is_windows)
        sc_add_sites_of_program(&builder, environment->interpreter.place.path);
    else
        sc_add_prefix(&builder, environment->prefix);
    if (has_site(arena, builder.sites, site))
        return builder.sites;
    builder.sites.count = 0;
    sc_add_site(&builder, site.path);
    return builder.sites;
}

static const char *python_version(sc_arena *arena, const sc_environment *environment)
{
    static const char definition[] = "#define PY_VERSION ";
    const sc_interpreter *interpreter = &environment->interpreter;
    const char *directory = sc_basename(sc_dirname(arena, environment->site.path)),
               *minor =
                   sc_starts(directory, "python3.") ? directory + strlen("python") : interpreter->version;
    if (!minor || !interpreter->file)
        return minor;
    sc_place prefix = {environment->site.tree, environment->prefix ? environment->prefix : interpreter->base};
    const char *header =
        sc_read_text(arena, interpreter->place.tree,
                     sc_format(arena, "%s/include/python%s/patchlevel.h", interpreter->base, minor));
    const char *full = header ? strstr(header, definition) : NULL;
    if (full)
        full += strcspn(full, "0123456789");
    full = full ? full : venv_setting(arena, prefix, "version_info");
    full = full ? full : venv_setting(arena, prefix, "version");
    return full && sc_starts(full, sc_dup_n(arena, minor, strspn(minor, "0123456789.")))
               ? sc_dup_n(arena, full, strspn(full, "0123456789."))
               : minor;
}

static const sc_environment *build(sc_arena *arena, sc_target *target, sc_place site)
{
    site.path = sc_dup(arena, site.path);
    sc_environment *new = SC_NEW(arena, sc_environment);
    bool is_installed = site.tree == target->tree || site.tree == target->local;
    *new = (sc_environment){site, is_installed ? sc_prefix_of_site(arena, site.path) : NULL};
    new->is_windows = sc_is_windows_site(arena, site);
    if (new->prefix) {
        new->is_conda = sc_is_directory(arena, site.tree, sc_path(arena, new->prefix, "conda-meta"));
        new->is_virtual = sc_exists(arena, site.tree, sc_path(arena, new->prefix, "pyvenv.cfg"));
        new->interpreter = sc_interpreter_of_site(arena, target, site);
    }
    SC_EACH (path, path_around(arena, target, new)) {
        SC_PUSH(arena, new->sites, {site.tree, *path});
        /* The user's site has no interpreter of its own. */
        if (!new->interpreter.file && !new->is_virtual && !new->is_conda && is_installed)
            new->interpreter = sc_interpreter_of_site(arena, target, (sc_place){site.tree, *path});
    }
    new->python = python_version(arena, new);
    sc_catalogs_join(arena, target->catalogs, new->sites, new->python);
    SC_EACH (each, new->sites)
        sc_add_package_directories(arena, *each, &new->package_directories);
    /* A wheel meets the target's packages. */
    if (site.tree != target->tree)
        SC_EACH (path, target->sites)
            sc_add_package_directories(arena, (sc_place){target->tree, *path}, &new->package_directories);
    SC_PUSH(arena, target->environments->known, new);
    return new;
}

const sc_environment *sc_environment_of(sc_arena *arena, sc_target *target, sc_place site)
{
    sc_sites(arena, target);
    sc_arena *kept = sc_lock(arena, &target->environments->arena);
    const sc_environment *found = NULL;
    SC_EACH (known, target->environments->known)
        SC_EACH (own, (*known)->sites)
            if (!found && sc_is_same_place(*own, site))
                found = *known;
    found = found ? found : build(kept, target, site);
    sc_unlock(kept);
    return found;
}
