#include "check/target/environment.h"

/* Adds the environment that a program in its bin directory belongs to, if there is one. */
static bool add_environment_of(sc_path_builder *builder, const char *program)
{
    sc_arena *arena = builder->arena;
    sc_place prefix = {builder->tree, program ? sc_dirname(arena, sc_dirname(arena, program)) : NULL};
    return (sc_is_conda_prefix(arena, prefix) || sc_holds_entry(arena, prefix, "pyvenv.cfg")) &&
           sc_add_prefix(builder, prefix.path);
}

/* The prefix that pip has installed this program into, beside other packages; or NULL. */
static const char *own_prefix(const sc_path_builder *builder)
{
    sc_arena *arena = builder->arena;
    const char *program = builder->target->root ? NULL : sc_host_program(arena);
    if (!program)
        return NULL;
    /* On Windows, `python -m symcheck` starts the copy in the package. */
    const char *site = sc_site_above(arena, program);
    const char *prefix =
        site ? sc_prefix_of_site(arena, site) : sc_dirname(arena, sc_dirname(arena, program));
    const char *layout = SC_NATIVE_MACHINE & SC_WINDOWS ? "Lib/site-packages" : "lib/python3*/site-packages";
    sc_strings sites = prefix ? sc_expand(arena, builder->tree, prefix, layout) : (sc_strings){0};
    /* `uv tool`, uvx and pipx give symcheck an environment in which there is nothing to check. */
    SC_EACH (package, sc_packages_in(arena, builder->tree, sites))
        if (!sc_contains(SC_STRINGS("symcheck", "pip", "setuptools", "wheel"), package->name))
            return prefix;
    return NULL;
}

/* A shim of pyenv runs the version that a variable names, or else a file here or above, or else its own. */
static const char *behind_shim(const sc_path_builder *builder, const char *program)
{
    sc_arena *arena = builder->arena;
    if (!program || !sc_ends(sc_dirname(arena, program), "/shims"))
        return program;
    const char *root = sc_dirname(arena, sc_dirname(arena, program)),
               *version = sc_target_variable(builder->target, "PYENV_VERSION");
    for (const char *at = builder->target->working_directory; !version && at;
         at = at[1] ? sc_dirname(arena, at) : NULL)
        version = sc_read_text(arena, builder->tree, sc_path(arena, at, ".python-version"));
    version = version ? version : sc_read_text(arena, builder->tree, sc_path(arena, root, "version"));
    sc_strings names = sc_words(arena, version, ": \r\n");
    SC_EACH (name, names)
        SC_EACH (rest, SC_STRINGS("", ".*")) {
            const char *pattern = sc_format(arena, "versions/%s%s/bin/python3*", *name, *rest);
            SC_EACH (found, sc_expand(arena, builder->tree, root, pattern))
                return *found;
        }
    return sc_contains(names, "system") ? "/usr/bin/python3" : program;
}

/* An image's command may name an environment's program, also inside a line for a shell; `uv run` takes the
 * .venv of the working directory. */
static bool add_environment_of_command(sc_path_builder *builder)
{
    sc_arena *arena = builder->arena;
    const sc_target *target = builder->target;
    SC_EACH (word, sc_words(arena, sc_join(arena, target->container->command, " "), " ;&\"'")) {
        const char *path = sc_normalize(arena, sc_path(arena, target->working_directory, *word));
        if (sc_equal(sc_basename(*word), "uv"))
            path = sc_path(arena, target->working_directory, ".venv/bin/python");
        if (strstr(path, "/bin/") && add_environment_of(builder, path))
            return true;
    }
    return false;
}

/* pip puts this program into PREFIX\Scripts, and python.exe lies there or in PREFIX. */
static void add_active_on_windows(sc_path_builder *builder)
{
    sc_arena *arena = builder->arena;
    const char *python = sc_which(arena, builder->target, "python"),
               *folder = python ? sc_dirname(arena, python) : NULL;
    if (!sc_add_prefix(builder, own_prefix(builder)) &&
        !sc_add_prefix(builder, sc_target_variable(builder->target, "CONDA_PREFIX")) && folder &&
        !sc_add_prefix(builder, folder))
        sc_add_prefix(builder, sc_dirname(arena, folder));
}

static void add_active(sc_path_builder *builder)
{
    sc_arena *arena = builder->arena;
    const sc_target *target = builder->target;
    if ((target->container && add_environment_of_command(builder)) ||
        sc_add_prefix(builder, sc_target_variable(target, "VIRTUAL_ENV")))
        return;
    if (SC_NATIVE_MACHINE & SC_WINDOWS && !target->root) {
        add_active_on_windows(builder);
        return;
    }
    const char *own = own_prefix(builder), *python = sc_which(arena, target, "python3");
    if (own && add_environment_of(builder, sc_path(arena, own, "bin/python")))
        return;
    python = behind_shim(builder, python ? python : sc_which(arena, target, "python"));
    if (add_environment_of(builder, python) ||
        sc_add_prefix(builder, sc_target_variable(target, "CONDA_PREFIX")))
        return;
    if (python && sc_add_sites_of_program(builder, python))
        return;
    SC_EACH (usual, SC_STRINGS("/opt/venv", "/venv", "/app/.venv", "/opt/conda"))
        if (target->root && sc_add_prefix(builder, *usual))
            return;
    /* Another version manager's shim says nothing of its interpreter, but a pip-installed symcheck does. */
    if (!(python && sc_add_prefix(builder, own)))
        sc_add_sites_of_program(builder, python ? python : "/usr/bin/python3");
}

sc_strings sc_sites(sc_arena *arena, sc_target *target)
{
    if (target->sites_known)
        return target->sites;
    sc_path_builder builder = {arena, target, target->tree};
    sc_add_python_path(&builder);
    SC_EACH (prefix, target->prefixes)
        if (!sc_add_prefix(&builder, *prefix))
            sc_add_site(&builder, *prefix);
    if (!target->prefixes.count)
        add_active(&builder);
    target->sites_known = true;
    return target->sites = builder.sites;
}
