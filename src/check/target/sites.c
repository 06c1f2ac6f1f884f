#include "check/target/environment.h"

static bool add_to_path(sc_path_builder *builder, const char *path)
{
    sc_arena *arena = builder->arena;
    /* lib64 is often a link to lib, and conda links python3.1 to python3.12. */
    SC_EACH (site, builder->sites)
        if (sc_equal(sc_real_path(arena, builder->tree, *site), sc_real_path(arena, builder->tree, path)))
            return false;
    SC_PUSH(arena, builder->sites, path);
    return true;
}

void sc_add_python_path(sc_path_builder *builder)
{
    SC_EACH (path, sc_directories_in(builder->arena, builder->target, "PYTHONPATH"))
        add_to_path(builder, *path);
}

/* A line of code is not run. One that changes sys.path is taken to add the directory of a package that it
 * names, as in os.path.join(package.__path__[0], 'inner'). */
static sc_strings named_by_code(const sc_path_builder *builder, const char *site, const char *line)
{
    sc_arena *arena = builder->arena;
    sc_strings pieces = sc_split(arena, strstr(line, "sys.path"), "'\""), paths = {0};
    for (size_t quoted = 1; quoted < pieces.count; quoted += 2)
        SC_EACH (package, sc_words(arena, sc_until(arena, line, ";"), " \t,"))
            SC_PUSH(arena, paths, sc_format(arena, "%s/%s/%s", site, *package, pieces.at[quoted]));
    return paths;
}

void sc_add_site(sc_path_builder *builder, const char *path)
{
    sc_arena *arena = builder->arena;
    if (!add_to_path(builder, path))
        return;
    SC_EACH (file, sc_expand(arena, builder->tree, path, "[!.]*.pth"))
        SC_EACH (line, sc_words(arena, sc_read_text(arena, builder->tree, *file), "\r\n")) {
            bool is_code = sc_starts(*line, "import ") || sc_starts(*line, "import\t");
            SC_EACH (named, is_code ? named_by_code(builder, path, *line)
                                    : SC_STRINGS(sc_path(arena, path, sc_trim(arena, *line))))
                if (**line != '#' && sc_is_directory(arena, builder->tree, sc_normalize(arena, *named)))
                    add_to_path(builder, sc_normalize(arena, *named));
        }
}

/* `python` is a pattern for the interpreter's name. Debian and RHEL have root's pip install under local/. */
static sc_strings sites_under(const sc_path_builder *builder, const char *prefix, const char *python)
{
    sc_arena *arena = builder->arena;
    sc_strings sites = {0};
    SC_EACH (layout,
             SC_STRINGS("local/lib64/%s/site-packages", "local/lib/%s/*-packages", "lib/%s/site-packages",
                        "lib64/%s/site-packages", "lib/python3/dist-packages")) {
        sc_strings found = sc_expand(arena, builder->tree, prefix, sc_replace(arena, *layout, "%s", python));
        for (size_t k = found.count; k-- > 0;)
            SC_PUSH(arena, sites, found.at[k]);
    }
    return sites;
}

static bool add_sites(sc_path_builder *builder, sc_strings sites)
{
    SC_EACH (site, sites)
        sc_add_site(builder, *site);
    return sites.count;
}

/* A container runtime takes HOME from the image's /etc/passwd, by the image's user or else root. */
static const char *home_of(const sc_path_builder *builder)
{
    enum { NAME = 0, ID = 2, HOME = 5 };
    sc_arena *arena = builder->arena;
    const char *home = sc_target_variable(builder->target, "HOME");
    const sc_container *image = builder->target->container;
    if (home || !image)
        return home;
    const char *user = image->user && *image->user ? sc_until(arena, image->user, ":") : "0";
    SC_EACH (line, sc_words(arena, sc_read_text(arena, builder->tree, "/etc/passwd"), "\n")) {
        sc_strings fields = sc_split(arena, *line, ":");
        if (fields.count > HOME && (sc_equal(fields.at[NAME], user) || sc_equal(fields.at[ID], user)))
            return fields.at[HOME];
    }
    return sc_equal(user, "0") || sc_equal(user, "root") ? "/root" : "/";
}

static void add_user_site(sc_path_builder *builder, const char *python)
{
    const char *base = sc_target_value(builder->target, "PYTHONUSERBASE"), *home = home_of(builder);
    if ((base || home) && !sc_target_value(builder->target, "PYTHONNOUSERSITE"))
        add_sites(builder,
                  sites_under(builder, base ? base : sc_path(builder->arena, home, ".local"), python));
}

/* site.py takes the setting in any letter case, and takes its absence for true. */
static bool sees_system(sc_arena *arena, const char *settings)
{
    const char *shares = sc_venv_setting(arena, settings, "include-system-site-packages");
    return !shares || strcasecmp(shares, "true") == 0;
}

static bool add_windows_prefix(sc_path_builder *builder, const char *typed)
{
    sc_arena *arena = builder->arena;
    const sc_target *target = builder->target;
    sc_place prefix = {builder->tree, sc_path_from_windows(arena, target, NULL, typed)};
    const char *site = sc_path(arena, prefix.path, "Lib/site-packages");
    if (!sc_is_directory(arena, builder->tree, site))
        return false;
    const char *settings = sc_read_entry(arena, prefix, "pyvenv.cfg");
    if (settings)
        sc_add_site(builder, site);
    if (!sees_system(arena, settings))
        return true;
    sc_interpreter python = sc_windows_interpreter(arena, target, prefix);
    const char *data = sc_target_value(target, "APPDATA");
    if (data && python.version && !sc_target_value(target, "PYTHONNOUSERSITE"))
        add_sites(builder,
                  sc_expand(arena, builder->tree, sc_path_from_windows(arena, target, prefix.path, data),
                            sc_format(arena, "Python/Python%s/site-packages",
                                      sc_replace(arena, python.version, ".", ""))));
    sc_add_site(builder, python.base ? sc_path(arena, python.base, "Lib/site-packages") : site);
    return true;
}

/* A virtual environment's own site comes first, and it sees the user's and the system's only if it says so.
 * In any other prefix, conda's too, the user's site comes first. */
bool sc_add_prefix(sc_path_builder *builder, const char *prefix)
{
    sc_arena *arena = builder->arena;
    if (prefix && *prefix && add_windows_prefix(builder, prefix))
        return true;
    sc_strings own = prefix && *prefix ? sites_under(builder, prefix, "python3*") : (sc_strings){0};
    if (!own.count)
        return false;
    const char *python = sc_basename(sc_dirname(arena, own.at[0]));
    const char *settings = sc_read_text(arena, builder->tree, sc_path(arena, prefix, "pyvenv.cfg")),
               *home = sc_venv_setting(arena, settings, "home");
    if (!settings && sc_exists(arena, builder->tree, sc_path(arena, prefix, "bin/python3")))
        add_user_site(builder, python);
    add_sites(builder, own);
    if (home && sees_system(arena, settings)) {
        add_user_site(builder, python);
        add_sites(builder, sites_under(builder, sc_dirname(arena, home), python));
    }
    return true;
}

bool sc_add_sites_of_program(sc_path_builder *builder, const char *program)
{
    sc_arena *arena = builder->arena;
    const char *real = sc_real_path(arena, builder->tree, program);
    const char *python = sc_python_named(real) ? sc_basename(real) : "python3*";
    add_user_site(builder, python);
    return add_sites(builder, sites_under(builder, sc_dirname(arena, sc_dirname(arena, real)), python));
}
