/* Finds a Python environment's package directories without running Python. */
#include "stack/world.h"

const char *sc_site_above(sc_arena *arena, const char *path)
{
    static const char *const names[] = {"/site-packages/", "/dist-packages/"};
    for (size_t i = 0; i < SC_COUNT(names); i++) {
        const char *at = strstr(path, names[i]);
        if (at)
            return sc_dup_n(arena, path, (size_t)(at - path) + strlen(names[i]) - 1);
    }
    return NULL;
}

const char *sc_which(sc_arena *arena, const sc_world *world, const char *name)
{
    sc_strings directories = sc_words(arena, sc_world_variable(world, "PATH"), ":");
    SC_EACH (directory, directories) {
        const char *path = sc_path(arena, sc_path(arena, world->working_directory, *directory), name);
        if (sc_exists(arena, world->tree, path) && !sc_is_directory(arena, world->tree, path))
            return path;
    }
    return NULL;
}

static void add_site(sc_arena *arena, sc_world *world, const char *path)
{
    /* lib64 is often a link to lib, and conda links python3.1 to python3.12. */
    SC_EACH (site, world->sites)
        if (sc_equal(sc_real_path(arena, world->tree, *site), sc_real_path(arena, world->tree, path)))
            return;
    SC_PUSH(arena, world->sites, path);
}

/* `python` is a pattern for the interpreter's name. Returns whether the prefix has any site. */
static bool add_layouts(sc_arena *arena, sc_world *world, const char *prefix, const char *python)
{
    const char *patterns[] = {
        sc_format(arena, "lib/%s/site-packages", python), sc_format(arena, "lib64/%s/site-packages", python),
        sc_format(arena, "local/lib/%s/*-packages", python), "lib/python3/dist-packages"};
    bool any = false;
    for (size_t i = 0; i < SC_COUNT(patterns); i++) {
        sc_strings found = sc_expand(arena, world->tree, prefix, patterns[i]);
        for (size_t k = found.count; k-- > 0; any = true)
            add_site(arena, world, found.at[k]);
    }
    return any;
}

/* The value of a key of pyvenv.cfg, or NULL. */
static const char *setting(sc_arena *arena, const char *text, const char *key)
{
    sc_strings lines = sc_words(arena, text, "\r\n");
    SC_EACH (line, lines)
        if (strchr(*line, '=') && sc_equal(sc_trim(arena, sc_dup_n(arena, *line, strcspn(*line, "="))), key))
            return sc_trim(arena, strchr(*line, '=') + 1);
    return NULL;
}

static bool add_environment(sc_arena *arena, sc_world *world, const char *prefix)
{
    if (!prefix || !*prefix || !add_layouts(arena, world, prefix, "python3*"))
        return false;
    const char *python = sc_basename(sc_dirname(arena, world->sites.at[world->sites.count - 1]));
    const char *settings = sc_read_text(arena, world->tree, sc_path(arena, prefix, "pyvenv.cfg")),
               *home = setting(arena, settings, "home");
    if (home && sc_equal(setting(arena, settings, "include-system-site-packages"), "true"))
        add_layouts(arena, world, sc_dirname(arena, home), python);
    return true;
}

/* The environment that a program in its bin directory belongs to, or NULL. */
static const char *environment_of(sc_arena *arena, const sc_world *world, const char *program)
{
    const char *prefix = program ? sc_dirname(arena, sc_dirname(arena, program)) : NULL;
    return prefix && (sc_exists(arena, world->tree, sc_path(arena, prefix, "pyvenv.cfg")) ||
                      sc_exists(arena, world->tree, sc_path(arena, prefix, "conda-meta")))
               ? prefix
               : NULL;
}

static void add_interpreter(sc_arena *arena, sc_world *world, const char *program)
{
    const char *real = sc_real_path(arena, world->tree, program), *home = sc_world_variable(world, "HOME");
    const char *python = sc_starts(sc_basename(real), "python3.") ? sc_basename(real) : "python3*";
    if (home)
        add_layouts(arena, world, sc_path(arena, home, ".local"), python);
    /* A version manager's shim says nothing of where its interpreter is, but a pip-installed symcheck does.
     */
    const char *own = world->root ? NULL : sc_link_target(arena, "/proc/self/exe");
    if (!add_layouts(arena, world, sc_dirname(arena, sc_dirname(arena, real)), python) && own)
        add_layouts(arena, world, sc_dirname(arena, sc_dirname(arena, own)), "python3*");
}

static void add_active(sc_arena *arena, sc_world *world)
{
    static const char *const in_images[] = {"/opt/venv", "/venv", "/app/.venv", "/opt/conda"};
    sc_strings extra = sc_words(arena, sc_world_variable(world, "PYTHONPATH"), ":");
    SC_EACH (path, extra)
        add_site(arena, world, sc_path(arena, world->working_directory, *path));
    if (add_environment(arena, world, sc_world_variable(world, "VIRTUAL_ENV")))
        return;
    if (!world->root &&
        add_environment(arena, world, environment_of(arena, world, sc_link_target(arena, "/proc/self/exe"))))
        return;
    const char *python = sc_which(arena, world, "python3");
    if (add_environment(arena, world, environment_of(arena, world, python)) ||
        add_environment(arena, world, sc_world_variable(world, "CONDA_PREFIX")))
        return;
    for (size_t i = 0; world->root && i < SC_COUNT(in_images); i++)
        if (add_environment(arena, world, in_images[i]))
            return;
    add_interpreter(arena, world, python ? python : "/usr/bin/python3");
}

sc_strings sc_sites(sc_arena *arena, sc_world *world)
{
    if (world->sites_known)
        return world->sites;
    world->sites_known = true;
    SC_EACH (prefix, world->prefixes)
        if (!add_environment(arena, world, *prefix))
            add_site(arena, world, *prefix);
    if (!world->prefixes.count)
        add_active(arena, world);
    return world->sites;
}
