#include "check/packages/installed.h"

const sc_package *sc_package_named(sc_packages packages, const char *name)
{
    SC_EACH (package, packages)
        if (sc_equal(package->name, name))
            return package;
    return NULL;
}

bool sc_row_names(const sc_value *row, const char *package)
{
    const char *name = sc_get_text(row, "package");
    return name ? sc_glob(name, package) : sc_matches(row, "package", package);
}

const sc_package *sc_package_for(sc_arena *arena, sc_packages packages, const sc_value *row)
{
    const char *versions = sc_get_text(row, "versions");
    SC_EACH (package, packages)
        if (sc_row_names(row, package->name) &&
            (!versions || sc_version_matches(arena, package->version, versions)))
            return package;
    return NULL;
}

const char *sc_field_of(sc_arena *arena, const char *text, const char *name)
{
    const char *mark = sc_format(arena, "\n%s: ", name), *at = text ? strstr(text, mark) : NULL;
    return at ? sc_until(arena, at + strlen(mark), "\r\n") : "";
}

char *sc_read_metadata(sc_arena *arena, const sc_package *package, const char *name)
{
    return sc_read_text(arena, package->tree, sc_path(arena, package->directory, name));
}

/* NAME-VERSION.dist-info, NAME[-VERSION[-pyX.Y]].egg-info, or the EGG-INFO of NAME-VERSION-pyX.Y.egg. The
 * name is NULL for any other entry. */
static sc_package package_at(sc_arena *arena, sc_tree *tree, const char *site, const char *entry)
{
    bool is_wheel = sc_ends(entry, ".dist-info"),
         is_egg = sc_equal(entry, "EGG-INFO") && sc_ends(site, ".egg");
    if (!is_wheel && !is_egg && !sc_ends(entry, ".egg-info"))
        return (sc_package){0};
    const char *title = is_egg ? sc_basename(site) : entry;
    char *name = sc_between(arena, title, strrchr(title, '.'));
    char *dash = is_wheel ? strrchr(name, '-') : strchr(name, '-');
    sc_package package = {sc_normal_name(arena, name, dash ? (size_t)(dash - name) : strlen(name)), NULL,
                          site, sc_path(arena, site, entry), tree};
    /* A project's own NAME.egg-info has its version only inside. */
    package.version = dash ? sc_until(arena, dash + 1, "-")
                           : sc_field_of(arena, sc_read_metadata(arena, &package, "PKG-INFO"), "Version");
    return dash || *package.version ? package : (sc_package){0};
}

sc_packages sc_packages_in(sc_arena *arena, sc_tree *tree, sc_strings sites)
{
    sc_packages packages = {0};
    sc_map site_of = {0};
    SC_EACH (site, sites)
        SC_EACH (entry, sc_list(arena, tree, *site)) {
            sc_package package = package_at(arena, tree, *site, *entry);
            if (!package.name)
                continue;
            sc_map_add(arena, &site_of, package.name, *site);
            if (sc_map_get(&site_of, package.name) == *site)
                SC_PUSH(arena, packages, package);
        }
    return packages;
}

const char *sc_package_title(sc_arena *arena, const sc_package *package)
{
    return sc_format(arena, "%s %s", package->name, package->version);
}

const char *sc_requirement_text(sc_arena *arena, const sc_requirement *requirement)
{
    return sc_format(arena, "%s%s", requirement->name, requirement->specifier);
}

const char *sc_site_above(sc_arena *arena, const char *path)
{
    const char *site = strstr(path, "/site-packages/");
    site = site ? site : strstr(path, "/dist-packages/");
    return site ? sc_dup_n(arena, path, (size_t)(strchr(site + 1, '/') - path)) : NULL;
}

bool sc_is_windows_site(sc_arena *arena, sc_place site)
{
    if (sc_ends(site.path, "/Lib/site-packages") || sc_python_named(sc_dirname(arena, site.path)))
        return sc_ends(site.path, "/Lib/site-packages");
    SC_EACH (path, sc_expand(arena, site.tree, site.path, "*.dist-info/WHEEL")) {
        const char *text = sc_read_text(arena, site.tree, *path);
        if (text && (strstr(text, "-win_amd64") || strstr(text, "linux")))
            return strstr(text, "-win_amd64");
    }
    return false;
}

const char *sc_prefix_of_site(sc_arena *arena, const char *site)
{
    const char *python = sc_dirname(arena, site);
    if (sc_ends(site, "/Lib/site-packages"))
        return sc_dirname(arena, python);
    return sc_starts(sc_basename(python), "python3") ? sc_dirname(arena, sc_dirname(arena, python)) : NULL;
}

const char *sc_python_named(const char *path)
{
    return sc_starts(sc_basename(path), "python3.") ? sc_after(sc_basename(path), "python") : NULL;
}

bool sc_holds_entry(sc_arena *arena, sc_place directory, const char *name)
{
    return directory.path && sc_exists(arena, directory.tree, sc_path(arena, directory.path, name));
}

char *sc_read_entry(sc_arena *arena, sc_place directory, const char *name)
{
    return directory.path ? sc_read_text(arena, directory.tree, sc_path(arena, directory.path, name)) : NULL;
}

bool sc_is_conda_prefix(sc_arena *arena, sc_place prefix)
{
    return prefix.path && sc_is_directory(arena, prefix.tree, sc_path(arena, prefix.path, "conda-meta"));
}

const char *sc_path_below(const char *path, const char *directory)
{
    size_t size = sc_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

sc_place sc_place_of_row(sc_arena *arena, const sc_package *package, const sc_record_row *row)
{
    const char *path = sc_path(arena, package->site, row->path);
    return (sc_place){package->tree, sc_starts(row->path, "../") ? sc_normalize(arena, path) : path};
}

bool sc_was_installed_by(sc_arena *arena, const sc_package *package, const char *installer)
{
    return sc_after(sc_read_metadata(arena, package, "INSTALLER"), installer);
}

bool sc_is_from_conda(sc_arena *arena, const sc_package *package)
{
    return sc_was_installed_by(arena, package, "conda");
}
