/* Finds a Python environment's package directories without running Python. */
#include "target/target.h"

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

const char *sc_which(sc_arena *arena, const sc_target *target, const char *name)
{
    sc_strings directories = sc_words(arena, sc_target_variable(target, "PATH"), ":");
    SC_EACH (directory, directories) {
        const char *path = sc_path(arena, sc_path(arena, target->working_directory, *directory), name);
        if (sc_exists(arena, target->tree, path) && !sc_is_directory(arena, target->tree, path))
            return path;
    }
    return NULL;
}

static void add_site(sc_arena *arena, sc_target *target, const char *path)
{
    /* lib64 is often a link to lib, and conda links python3.1 to python3.12. */
    SC_EACH (site, target->sites)
        if (sc_equal(sc_real_path(arena, target->tree, *site), sc_real_path(arena, target->tree, path)))
            return;
    SC_PUSH(arena, target->sites, path);
}

/* `python` is a pattern for the interpreter's name. Returns whether the prefix has any site. */
static bool add_layouts(sc_arena *arena, sc_target *target, const char *prefix, const char *python)
{
    const char *patterns[] = {
        sc_format(arena, "lib/%s/site-packages", python), sc_format(arena, "lib64/%s/site-packages", python),
        sc_format(arena, "local/lib/%s/*-packages", python), "lib/python3/dist-packages"};
    bool any = false;
    for (size_t i = 0; i < SC_COUNT(patterns); i++) {
        sc_strings found = sc_expand(arena, target->tree, prefix, patterns[i]);
        for (size_t k = found.count; k-- > 0; any = true)
            add_site(arena, target, found.at[k]);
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

static bool add_environment(sc_arena *arena, sc_target *target, const char *prefix)
{
    if (!prefix || !*prefix || !add_layouts(arena, target, prefix, "python3*"))
        return false;
    const char *python = sc_basename(sc_dirname(arena, target->sites.at[target->sites.count - 1]));
    const char *settings = sc_read_text(arena, target->tree, sc_path(arena, prefix, "pyvenv.cfg")),
               *home = setting(arena, settings, "home");
    if (home && sc_equal(setting(arena, settings, "include-system-site-packages"), "true"))
        add_layouts(arena, target, sc_dirname(arena, home), python);
    return true;
}

/* The environment that a program in its bin directory belongs to, or NULL. */
static const char *environment_of(sc_arena *arena, const sc_target *target, const char *program)
{
    const char *prefix = program ? sc_dirname(arena, sc_dirname(arena, program)) : NULL;
    return prefix && (sc_exists(arena, target->tree, sc_path(arena, prefix, "pyvenv.cfg")) ||
                      sc_exists(arena, target->tree, sc_path(arena, prefix, "conda-meta")))
               ? prefix
               : NULL;
}

static void add_interpreter(sc_arena *arena, sc_target *target, const char *program)
{
    const char *real = sc_real_path(arena, target->tree, program), *home = sc_target_variable(target, "HOME");
    const char *python = sc_starts(sc_basename(real), "python3.") ? sc_basename(real) : "python3*";
    if (home)
        add_layouts(arena, target, sc_path(arena, home, ".local"), python);
    /* A version manager's shim says nothing of where its interpreter is, but a pip-installed symcheck does.
     */
    const char *own = target->root ? NULL : sc_link_target(arena, "/proc/self/exe");
    if (!add_layouts(arena, target, sc_dirname(arena, sc_dirname(arena, real)), python) && own)
        add_layouts(arena, target, sc_dirname(arena, sc_dirname(arena, own)), "python3*");
}

static void add_active(sc_arena *arena, sc_target *target)
{
    static const char *const in_images[] = {"/opt/venv", "/venv", "/app/.venv", "/opt/conda"};
    sc_strings extra = sc_words(arena, sc_target_variable(target, "PYTHONPATH"), ":");
    SC_EACH (path, extra)
        add_site(arena, target, sc_path(arena, target->working_directory, *path));
    if (add_environment(arena, target, sc_target_variable(target, "VIRTUAL_ENV")))
        return;
    if (!target->root &&
        add_environment(arena, target,
                        environment_of(arena, target, sc_link_target(arena, "/proc/self/exe"))))
        return;
    const char *python = sc_which(arena, target, "python3");
    if (add_environment(arena, target, environment_of(arena, target, python)) ||
        add_environment(arena, target, sc_target_variable(target, "CONDA_PREFIX")))
        return;
    for (size_t i = 0; target->root && i < SC_COUNT(in_images); i++)
        if (add_environment(arena, target, in_images[i]))
            return;
    add_interpreter(arena, target, python ? python : "/usr/bin/python3");
}

sc_strings sc_sites(sc_arena *arena, sc_target *target)
{
    if (target->sites_known)
        return target->sites;
    target->sites_known = true;
    SC_EACH (prefix, target->prefixes)
        if (!add_environment(arena, target, *prefix))
            add_site(arena, target, *prefix);
    if (!target->prefixes.count)
        add_active(arena, target);
    return target->sites;
}
