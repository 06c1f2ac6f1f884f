#include "check/packages/readers.h"

#include "core/base/document.h"
#include "core/format/file_names.h"

#include <ctype.h>

/* One list of a conda record. Nine tenths of a record are hashes, so only the list is parsed. */
static sc_strings list_in(sc_arena *arena, sc_bytes record, const char *key)
{
    sc_bytes rest = sc_from(record, sc_find(record, 0, sc_format(arena, "\"%s\":", key)));
    rest = sc_from(rest, sc_find(rest, 0, "["));
    size_t end = 0;
    for (bool in_string = false; end < rest.size && (in_string || rest.data[end] != ']'); end++) {
        in_string ^= rest.data[end] == '"';
        end += rest.data[end] == '\\';
    }
    const char *problem;
    sc_bytes list = sc_slice(rest, 0, end + 1);
    return sc_strings_in(arena, list.data ? sc_json_parse(arena, list, &problem) : NULL);
}

/* conda and mamba write each request to the history as # update specs: ['numpy>=2', "conda-forge::h5py"]. */
static sc_strings requested_in(sc_arena *arena, sc_place prefix)
{
    sc_strings names = {0};
    const char *history = sc_read_entry(arena, prefix, "conda-meta/history");
    SC_EACH (line, sc_words(arena, history, "\n")) {
        sc_strings specs = sc_split(arena, sc_after(*line, "# update specs:"), "'\"");
        for (size_t i = 1; i < specs.count; i += 2) {
            const char *name = sc_after(strstr(specs.at[i], "::"), "::");
            SC_PUSH(arena, names, sc_until(arena, name ? name : specs.at[i], " <>=!~["));
        }
    }
    return names;
}

/* NAME [VERSIONS [BUILD]]. Apart from `|`, conda writes a range of versions as Python does. */
static sc_requirement conda_requirement(sc_arena *arena, const char *line)
{
    sc_strings words = sc_words(arena, line, " ");
    const char *versions = words.count > 1 && !strpbrk(words.at[1], "|[") ? words.at[1] : "";
    if (isdigit((unsigned char)*versions))
        versions = sc_format(arena, "==%s", versions);
    return (sc_requirement){words.count ? words.at[0] : "", *versions == '*' ? "" : versions};
}

sc_packages sc_read_conda(sc_arena *arena, sc_place prefix)
{
    sc_packages packages = {0};
    sc_strings requested = requested_in(arena, prefix);
    SC_EACH (path, sc_expand(arena, prefix.tree, prefix.path, "conda-meta/*-*-*.json")) {
        /* NAME-VERSION-BUILD.json */
        char *name = sc_format(arena, "%s", sc_basename(*path));
        *strrchr(name, '-') = '\0';
        char *version = strrchr(name, '-');
        *version++ = '\0';
        sc_package package = {name, version, prefix.path, *path, prefix.tree, SC_CONDA};
        sc_bytes record = sc_bytes_of(arena, sc_open(arena, prefix.tree, *path));
        package.is_unreadable = !record.data;
        package.is_requested = sc_contains(requested, name);
        SC_EACH (file, list_in(arena, record, "files"))
            SC_PUSH(arena, package.files, {*file});
        SC_EACH (line, list_in(arena, record, "depends"))
            SC_PUSH(arena, package.requirements, conda_requirement(arena, *line));
        SC_PUSH(arena, packages, package);
    }
    return packages;
}

static sc_package read_stanza(sc_arena *arena, sc_tree *tree, const char *stanza)
{
    sc_package package = {sc_field_of(arena, stanza, "Package"),
                          sc_field_of(arena, stanza, "Version"),
                          "/",
                          NULL,
                          tree,
                          SC_DPKG};
    package.directory = sc_format(arena, "/var/lib/dpkg/info/%s:%s.list", package.name,
                                  sc_field_of(arena, stanza, "Architecture"));
    if (!sc_exists(arena, tree, package.directory))
        package.directory = sc_format(arena, "/var/lib/dpkg/info/%s.list", package.name);
    char *text = sc_read_text(arena, tree, package.directory);
    for (char *line; (line = strsep(&text, "\n"));)
        if (*line == '/' && !sc_starts(line, "/usr/share/") &&
            (!sc_is_named_as_data(line) || sc_ends(line, ".py")))
            SC_PUSH(arena, package.files, {line + 1});
    const char *depends = sc_format(arena, "%s,%s", sc_field_of(arena, stanza, "Depends"),
                                    sc_field_of(arena, stanza, "Pre-Depends"));
    SC_EACH (each, sc_words(arena, depends, ",|"))
        SC_PUSH(arena, package.requirements, {sc_until(arena, sc_trim(arena, *each), " :("), ""});
    return package;
}

sc_packages sc_read_dpkg(sc_arena *arena, sc_place root)
{
    sc_packages packages = {0};
    for (const char *at = sc_read_text(arena, root.tree, "/var/lib/dpkg/status"); at && *at;) {
        const char *end = strstr(at, "\n\n");
        size_t size = end ? (size_t)(end - at) + 2 : strlen(at);
        const char *stanza = sc_format(arena, "\n%.*s", (int)size, at);
        if (sc_ends(sc_field_of(arena, stanza, "Status"), " installed"))
            SC_PUSH(arena, packages, read_stanza(arena, root.tree, stanza));
        at += size;
    }
    return packages;
}
