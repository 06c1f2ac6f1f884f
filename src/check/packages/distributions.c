#include "check/packages/readers.h"

#include "core/os/parallel.h"

#include <stdlib.h>

/* A CSV field, unquoted where it stands. `line` moves to the next one. */
static char *next_field(char **line)
{
    char *field = *line, *in = field, *out = field;
    while (*in == '"') {
        size_t size = strcspn(++in, "\"");
        out = (char *)memmove(out, in, size) + size;
        in += size + (in[size] == '"');
        if (*in == '"')
            *out++ = '"';
    }
    char *end = strchrnul(in, ',');
    *line = end + (*end == ',');
    *(in == field ? end : out) = '\0';
    return field;
}

sc_record_rows sc_record_parse(sc_arena *arena, char *text)
{
    sc_record_rows rows = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *path = next_field(&line), *hash = next_field(&line);
        if (!*path || *path == '\r' || sc_ends(path, ".pyc"))
            continue;
        sc_record_row row = {strstr(path, "./") ? sc_normalize(arena, path) : path,
                             .size = strtoul(line, NULL, 10)};
        if (*hash)
            row.digest = sc_starts(hash, "sha256=") ? hash + strlen("sha256=") : "";
        SC_PUSH(arena, rows, row);
    }
    return rows;
}

static sc_requirements read_requires_dist(sc_arena *arena, char *text)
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
    sc_strings conditions = {0};
    SC_EACH (line, sc_words(arena, text, "\r\n")) {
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

static void read_package(sc_arena *arena, void *packages, size_t index)
{
    sc_package *package = (sc_package *)packages + index;
    bool is_wheel = sc_ends(package->directory, ".dist-info");
    char *text = sc_read_metadata(arena, package, is_wheel ? "METADATA" : "requires.txt");
    package->requirements = is_wheel ? read_requires_dist(arena, text) : read_requires(arena, text);
    /* uv marks every package so, and conda's packages keep the mark from when they were built. */
    package->is_requested =
        is_wheel && sc_exists(arena, package->tree, sc_path(arena, package->directory, "REQUESTED")) &&
        !sc_was_installed_by(arena, package, "uv") && !sc_is_from_conda(arena, package);
    char *record = is_wheel ? sc_read_metadata(arena, package, "RECORD") : NULL;
    if (record) {
        package->files = sc_record_parse(arena, record);
        sc_follow_editable(arena, package);
        return;
    }
    const char *path = sc_path(arena, package->directory, "RECORD");
    package->is_unreadable = is_wheel && sc_open(arena, package->tree, path)->is.kind == SC_UNREADABLE;
    /* Without a list of its files, a package has those of the modules that top_level.txt names. */
    const char *listed = sc_read_metadata(arena, package, "top_level.txt");
    SC_EACH (module, sc_words(arena, listed ? listed : sc_replace(arena, package->name, "-", "_"), "\r\n"))
        sc_add_module_files(arena, package, sc_path(arena, package->site, *module));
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
