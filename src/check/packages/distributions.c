#include "check/packages/readers.h"

#include "core/os/parallel.h"

static char *read_member(sc_arena *arena, const sc_package *package, const char *name)
{
    return sc_read_text(arena, package->tree, sc_path(arena, package->directory, name));
}

static sc_requirements read_metadata(sc_arena *arena, char *text)
{
    static const char field[] = "Requires-Dist:";
    sc_requirements requirements = {0};
    /* The description follows the first empty line, and may quote anything. */
    for (char *line; (line = strsep(&text, "\n")) && *line && *line != '\r';)
        if (strncasecmp(line, field, strlen(field)) == 0) {
            line[strcspn(line, "\r")] = '\0';
            SC_PUSH(arena, requirements, sc_requirement_parse(arena, line + strlen(field)));
        }
    return requirements;
}

/* setuptools's requires.txt has sections such as [extra], [:marker] and [extra:marker]. */
static sc_requirements read_requires(sc_arena *arena, const char *text)
{
    sc_requirements requirements = {0};
    sc_strings lines = sc_words(arena, text, "\r\n"), conditions = {0};
    SC_EACH (line, lines) {
        if (**line != '[') {
            sc_requirement requirement = sc_requirement_parse(arena, *line);
            requirement.marker = conditions.count ? sc_join(arena, conditions, " and ") : requirement.marker;
            SC_PUSH(arena, requirements, requirement);
            continue;
        }
        sc_strings parts = sc_split(arena, *line + 1, ":]");
        conditions = (sc_strings){0};
        if (parts.count && *parts.at[0])
            SC_PUSH(arena, conditions, sc_format(arena, "extra == '%s'", parts.at[0]));
        if (parts.count > 1 && *parts.at[1])
            SC_PUSH(arena, conditions, sc_format(arena, "(%s)", parts.at[1]));
    }
    return requirements;
}

/* Without a list of its files, a package has those of the modules that top_level.txt names. */
static void list_modules(sc_arena *arena, sc_package *package)
{
    const char *listed = read_member(arena, package, "top_level.txt");
    sc_strings modules =
        sc_words(arena, listed ? listed : sc_replace(arena, package->name, "-", "_"), "\r\n");
    SC_EACH (module, modules)
        sc_add_module_files(arena, package, sc_path(arena, package->site, *module));
}

static bool was_requested(sc_arena *arena, const sc_package *package)
{
    if (!sc_exists(arena, package->tree, sc_path(arena, package->directory, "REQUESTED")))
        return false;
    /* uv marks every package so, and conda's packages keep the mark from when they were built. */
    const char *installer = read_member(arena, package, "INSTALLER");
    return !installer || !(sc_starts(installer, "uv") || sc_starts(installer, "conda"));
}

static void read_package(sc_arena *arena, void *packages, size_t index)
{
    sc_package *package = (sc_package *)packages + index;
    if (!sc_ends(package->directory, ".dist-info")) {
        package->requirements = read_requires(arena, read_member(arena, package, "requires.txt"));
        list_modules(arena, package);
        return;
    }
    char *record = read_member(arena, package, "RECORD");
    package->files = sc_record_parse(arena, record);
    package->requirements = read_metadata(arena, read_member(arena, package, "METADATA"));
    package->is_requested = was_requested(arena, package);
    if (record) {
        sc_follow_editable(arena, package);
        return;
    }
    package->is_unreadable =
        sc_open(arena, package->tree, sc_path(arena, package->directory, "RECORD"))->is.kind == SC_UNREADABLE;
    list_modules(arena, package);
}

sc_packages sc_read_distributions(sc_arena *arena, sc_place site)
{
    sc_packages packages = sc_packages_in(arena, site.tree, sc_list_of(arena, site.path));
    /* Threads cannot share a tree's log. */
    if (!sc_tree_keeps_log(site.tree))
        sc_parallel(arena, packages.count, read_package, packages.at);
    else
        for (size_t i = 0; i < packages.count; i++)
            read_package(arena, packages.at, i);
    return packages;
}
