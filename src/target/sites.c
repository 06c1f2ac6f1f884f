#include "target/sites.h"

static bool add_path(sc_arena *arena, sc_target *target, const char *path)
{
    /* lib64 is often a link to lib, and conda links python3.1 to python3.12. */
    SC_EACH (site, target->sites)
        if (sc_equal(sc_real_path(arena, target->tree, *site), sc_real_path(arena, target->tree, path)))
            return false;
    SC_PUSH(arena, target->sites, path);
    return true;
}

/* site.addsitedir: the directory, and then each directory that a line of one of its .pth files names. */
static void add_site(sc_arena *arena, sc_target *target, const char *path)
{
    sc_strings files =
        add_path(arena, target, path) ? sc_expand(arena, target->tree, path, "[!.]*.pth") : (sc_strings){0};
    SC_EACH (file, files) {
        sc_strings lines = sc_words(arena, sc_read_text(arena, target->tree, *file), "\r\n");
        SC_EACH (line, lines) {
            if (**line == '#' || sc_starts(*line, "import ") || sc_starts(*line, "import\t"))
                continue;
            const char *named = sc_normalize(arena, sc_path(arena, path, sc_trim(arena, *line)));
            if (sc_is_directory(arena, target->tree, named))
                add_path(arena, target, named);
        }
    }
}

/* `python` is a pattern for the interpreter's name. Debian and RHEL have root's pip install under local/. */
static sc_strings sites_under(sc_arena *arena, const sc_target *target, const char *prefix,
                              const char *python)
{
    static const char *const layouts[] = {"local/lib64/%s/site-packages", "local/lib/%s/*-packages",
                                          "lib/%s/site-packages", "lib64/%s/site-packages",
                                          "lib/python3/dist-packages"};
    sc_strings sites = {0};
    for (size_t i = 0; i < SC_COUNT(layouts); i++) {
        sc_strings found =
            sc_expand(arena, target->tree, prefix, sc_replace(arena, layouts[i], "%s", python));
        for (size_t k = found.count; k-- > 0;)
            SC_PUSH(arena, sites, found.at[k]);
    }
    return sites;
}

static void add_sites(sc_arena *arena, sc_target *target, sc_strings sites)
{
    SC_EACH (site, sites)
        add_site(arena, target, *site);
}

static void add_user_site(sc_arena *arena, sc_target *target, const char *python)
{
    const char *refusal = sc_target_variable(target, "PYTHONNOUSERSITE"),
               *base = sc_target_variable(target, "PYTHONUSERBASE"),
               *home = sc_target_variable(target, "HOME");
    if (!(base && *base) && home)
        base = sc_path(arena, home, ".local");
    if (base && *base && !(refusal && *refusal))
        add_sites(arena, target, sites_under(arena, target, base, python));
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

/* A virtual environment's own site comes first, and it sees the user's and the system's only if it says so.
 * In any other prefix, conda's too, the user's site comes first. */
static bool add_environment(sc_arena *arena, sc_target *target, const char *prefix)
{
    sc_strings own = prefix && *prefix ? sites_under(arena, target, prefix, "python3*") : (sc_strings){0};
    if (!own.count)
        return false;
    const char *python = sc_basename(sc_dirname(arena, own.at[0]));
    const char *settings = sc_read_text(arena, target->tree, sc_path(arena, prefix, "pyvenv.cfg")),
               *home = setting(arena, settings, "home");
    if (!settings && sc_exists(arena, target->tree, sc_path(arena, prefix, "bin/python3")))
        add_user_site(arena, target, python);
    add_sites(arena, target, own);
    if (home && sc_equal(setting(arena, settings, "include-system-site-packages"), "true")) {
        add_user_site(arena, target, python);
        add_sites(arena, target, sites_under(arena, target, sc_dirname(arena, home), python));
    }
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
    const char *real = sc_real_path(arena, target->tree, program);
    const char *python = sc_starts(sc_basename(real), "python3.") ? sc_basename(real) : "python3*";
    add_user_site(arena, target, python);
    sc_strings sites = sites_under(arena, target, sc_dirname(arena, sc_dirname(arena, real)), python);
    /* A version manager's shim says nothing of where its interpreter is, but a pip-installed symcheck does.
     */
    const char *own = sites.count || target->root ? NULL : sc_link_target(arena, "/proc/self/exe");
    add_sites(arena, target,
              own ? sites_under(arena, target, sc_dirname(arena, sc_dirname(arena, own)), "python3*")
                  : sites);
}

static void add_active(sc_arena *arena, sc_target *target)
{
    static const char *const in_images[] = {"/opt/venv", "/venv", "/app/.venv", "/opt/conda"};
    sc_strings extra = sc_words(arena, sc_target_variable(target, "PYTHONPATH"), ":");
    SC_EACH (path, extra)
        add_path(arena, target, sc_path(arena, target->working_directory, *path));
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

static sc_interpreter interpreter_at(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = sc_open(arena, tree, path);
    if (file->is.kind != SC_PROGRAM)
        return (sc_interpreter){0};
    const char *real = sc_real_path(arena, tree, path), *name = sc_basename(real);
    return (sc_interpreter){{tree, real}, file, sc_starts(name, "python3.") ? name + strlen("python") : NULL};
}

sc_interpreter sc_interpreter_of_site(sc_arena *arena, sc_place site)
{
    const char *prefix = sc_prefix_of_site(arena, site.path);
    if (!prefix)
        return (sc_interpreter){0};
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
        found = sc_interpreter_of_site(arena, (sc_place){target->tree, sites.at[i]});
    return found;
}
