#include "check/target/environment.h"

#include "core/knowledge/tables.h"

#include <stdlib.h>

struct sc_environments {
    sc_arena arena; /* its lock is over all that follows */
    SC_VEC(const sc_environment *) known;
    sc_map remembered;
    sc_map expanded, read;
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

sc_bytes sc_read_once(sc_arena *arena, const sc_target *target, sc_place file, sc_part_reader *read)
{
    sc_arena *kept = sc_lock(arena, &target->environments->arena);
    const sc_bytes *known = sc_map_get(&target->environments->read, file.path);
    sc_bytes bytes = known ? *known : read(kept, file);
    if (!known)
        sc_map_set(kept, &target->environments->read, sc_dup(kept, file.path), SC_COPY(kept, bytes));
    sc_unlock(kept);
    return bytes;
}

sc_strings sc_expand_once(sc_arena *arena, const sc_target *target, const char *directory,
                          const char *pattern)
{
    /* A snapshot holds only what is asked while it is taken. */
    if (sc_tree_keeps_log(target->tree))
        return sc_expand(arena, target->tree, directory, pattern);
    const char *key = sc_format(arena, "%s\n%s", directory, pattern);
    sc_arena *kept = sc_lock(arena, &target->environments->arena);
    const sc_strings *paths = sc_map_get(&target->environments->expanded, key);
    if (!paths) {
        sc_strings found = sc_expand(kept, target->tree, sc_dup(kept, directory), pattern);
        paths = SC_COPY(kept, found);
        sc_map_set(kept, &target->environments->expanded, sc_dup(kept, key), paths);
    }
    sc_unlock(kept);
    return sc_dup_all(arena, *paths);
}

const char *sc_venv_setting(sc_arena *arena, const char *text, const char *key)
{
    SC_EACH (line, sc_words(arena, text, "\r\n"))
        if (strchr(*line, '=') && strcasecmp(sc_trim(arena, sc_until(arena, *line, "=")), key) == 0)
            return sc_trim(arena, strchr(*line, '=') + 1);
    return NULL;
}

/* venv writes "version", and uv "version_info". NULL if neither has. */
static const char *stated_version(sc_arena *arena, sc_place prefix)
{
    const char *settings = sc_read_entry(arena, prefix, "pyvenv.cfg");
    const char *version = sc_venv_setting(arena, settings, "version_info");
    return version ? version : sc_venv_setting(arena, settings, "version");
}

sc_interpreter sc_windows_interpreter(sc_arena *arena, const sc_target *target, sc_place prefix)
{
    /* A virtual environment's python.exe only starts that of its base. */
    const char *home = sc_venv_setting(arena, sc_read_entry(arena, prefix, "pyvenv.cfg"), "home");
    const char *base = home ? sc_path_from_windows(arena, target, prefix.path, home) : prefix.path;
    sc_place place = {prefix.tree, sc_path(arena, base, "python.exe")};
    const sc_file *file = sc_open(arena, place.tree, place.path);
    sc_strings numbers = sc_words(arena, stated_version(arena, prefix), ".");
    const char *version = numbers.count > 1 ? sc_join(arena, (sc_strings){numbers.at, 2}, ".") : NULL;
    if (file->is.kind != SC_PROGRAM)
        return (sc_interpreter){.version = version};
    SC_EACH (dll, file->is.dso->needed)
        if (sc_glob("python3[0-9]*.dll", *dll))
            version = sc_format(arena, "3.%lu", strtoul(*dll + strlen("python3"), NULL, 10));
    return (sc_interpreter){place, file, version, base};
}

sc_interpreter sc_interpreter_of_site(sc_arena *arena, const sc_target *target, sc_place site)
{
    const char *prefix = sc_prefix_of_site(arena, site.path);
    if (!prefix)
        return (sc_interpreter){0};
    if (sc_ends(site.path, "/Lib/site-packages"))
        return sc_windows_interpreter(arena, target, (sc_place){site.tree, prefix});
    const char *python = sc_basename(sc_dirname(arena, site.path));
    sc_strings paths = SC_STRINGS(sc_format(arena, "%s/bin/%s", prefix, python),
                                  sc_path(arena, prefix, "bin/python"), sc_path(arena, "/usr/bin", python));
    /* The system's Python has a site in /usr/local too. */
    paths.count -= !sc_equal(prefix, "/usr/local");
    SC_EACH (path, paths) {
        const sc_file *file = sc_open(arena, site.tree, *path);
        if (file->is.kind != SC_PROGRAM)
            continue;
        const char *real = sc_real_path(arena, site.tree, *path);
        sc_place base = {site.tree, sc_dirname(arena, sc_dirname(arena, real))};
        /* A virtual environment's python may be a copy. Then its pyvenv.cfg says where the original is. */
        const char *home = sc_venv_setting(arena, sc_read_entry(arena, base, "pyvenv.cfg"), "home");
        return (sc_interpreter){{site.tree, real},
                                file,
                                sc_python_named(sc_python_named(real) ? real : python),
                                home ? sc_dirname(arena, home) : base.path};
    }
    return (sc_interpreter){0};
}

sc_interpreter sc_interpreter_of_target(sc_arena *arena, sc_target *target)
{
    sc_interpreter found = {0};
    SC_EACH (site, sc_sites(arena, target))
        found = found.file ? found : sc_interpreter_of_site(arena, target, (sc_place){target->tree, *site});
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
        builder.sites = sc_dup_all(arena, target->sites);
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
    const sc_interpreter *interpreter = &environment->interpreter;
    const char *minor = sc_python_named(sc_dirname(arena, environment->site.path));
    minor = minor ? minor : interpreter->version;
    if (!minor || !interpreter->file)
        return minor;
    sc_place prefix = {environment->site.tree, environment->prefix ? environment->prefix : interpreter->base};
    const char *path = sc_format(arena, "%s/include/python%s/patchlevel.h", interpreter->base, minor);
    const char *header = sc_read_text(arena, interpreter->place.tree, path);
    const char *line = header ? strstr(header, "#define PY_VERSION ") : NULL;
    const char *full = line ? strpbrk(line, "0123456789") : stated_version(arena, prefix);
    bool agrees = sc_after(full, sc_dup_n(arena, minor, strspn(minor, "0123456789.")));
    return agrees ? sc_dup_n(arena, full, strspn(full, "0123456789.")) : minor;
}

static const sc_environment *build(sc_arena *arena, sc_target *target, sc_place site)
{
    site.path = sc_dup(arena, site.path);
    bool is_installed = site.tree == target->tree || site.tree == target->local;
    sc_place prefix = {site.tree, is_installed ? sc_prefix_of_site(arena, site.path) : NULL};
    sc_environment *new =
        SC_CLONE(arena, sc_environment, site, prefix.path, .is_conda = sc_is_conda_prefix(arena, prefix),
                 .is_virtual = sc_holds_entry(arena, prefix, "pyvenv.cfg"),
                 .is_windows = sc_is_windows_site(arena, site));
    if (prefix.path)
        new->interpreter = sc_interpreter_of_site(arena, target, site);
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
