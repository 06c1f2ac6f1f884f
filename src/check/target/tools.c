#include "check/target/tools.h"

#include "check/target/environment.h"
#include "check/target/node.h"
#include "core/format/file_names.h"
#include "core/knowledge/packages.h"

#include <ctype.h>
#include <stdlib.h>

const sc_tool *sc_tool_named(const sc_tool_search *search, const char *name)
{
    SC_EACH (tool, search->found)
        if (sc_equal(tool->name, name))
            return tool;
    return NULL;
}

bool sc_tool_row_applies(sc_tool_search *search, const sc_value *row)
{
    search->package = sc_package_for(search->arena, search->installed, row);
    if ((!search->package && sc_get(row, "package")) ||
        sc_package_named(search->installed, sc_get_text(row, "unless")) ||
        sc_tool_named(search, sc_get_text(row, "instead_of")))
        return false;
    const sc_tool *earlier = sc_tool_named(search, sc_get_text(row, "after"));
    const char *versions = sc_get_text(row, "after_versions");
    const char *release = earlier && versions ? sc_tool_release(search, earlier) : NULL;
    if ((!earlier && sc_get(row, "after")) ||
        (release && !sc_version_matches(search->arena, release, versions)))
        return false;
    SC_EACH (name, sc_get_members(row, "if_empty"))
        if (sc_target_variable(search->target, name->value->text))
            return !sc_target_value(search->target, name->value->text);
    return !sc_get(row, "if_empty");
}

const char *sc_deciding_variable(const sc_tool_search *search, const sc_value *row)
{
    SC_EACH (name, sc_get_members(row, "variables"))
        if (sc_target_value(search->target, name->value->text))
            return name->value->text;
    return NULL;
}

/* What the name in braces stands for. */
static sc_strings values_of(const sc_tool_search *search, const char *name, const char **source)
{
    sc_arena *arena = search->arena;
    const sc_tool *earlier = sc_tool_named(search, name);
    const char *site = search->package ? search->package->site : NULL;
    if (earlier) {
        *source = earlier->source;
        return sc_list_of(arena, earlier->path);
    }
    if (sc_equal(name, "site")) {
        *source = "the environment's packages";
        /* A namespace package such as nvidia is looked for all along sys.path. */
        sc_strings sites = sc_words(arena, site, "");
        if (!site || sc_contains(sc_sites(arena, search->target), site))
            sc_add_all_once(arena, &sites, sc_sites(arena, search->target));
        return sites;
    }
    *source = "Python's prefix";
    if (sc_equal(name, "prefix"))
        return sc_words(arena, site ? sc_prefix_of_site(arena, site) : NULL, "");
    /* As sysconfig has it: under the prefix of the interpreter itself, and not that of a virtual one. */
    if (sc_equal(name, "include")) {
        sc_place place = {search->target->tree, site ? site : ""};
        sc_interpreter python = sc_interpreter_of_site(arena, search->target, place);
        if (!python.file || !python.version)
            return (sc_strings){0};
        return sc_list_of(arena, sc_format(arena, "%s/include/python%s*", python.base, python.version));
    }
    *source = name;
    const char *value = sc_target_variable(search->target, name);
    /* What a container runtime or a shell supplies where none is set. */
    if (!value && sc_equal(name, "PATH"))
        value = "/usr/local/bin:/usr/bin:/bin";
    return sc_words(arena, value, ":");
}

/* Debian's nvcc, and that of many images, is a script that ends in `exec /path/of/nvcc "$@"`. */
static const char *program_behind(const sc_tool_search *search, const char *path)
{
    sc_arena *arena = search->arena;
    const char *real = sc_real_path(arena, search->target->tree, path);
    sc_place place = {search->target->tree, real};
    sc_strings lines =
        sc_words(arena, sc_may_be_elf(arena, place) ? NULL : sc_read_text(arena, place.tree, real), "\n");
    if (!lines.count || !sc_starts(lines.at[0], "#!"))
        return real;
    sc_strings words = sc_words(arena, lines.at[lines.count - 1], " \t\"'");
    bool starts_its_namesake = words.count > 2 && sc_equal(words.at[0], "exec") && words.at[1][0] == '/' &&
                               !strchr(words.at[1], '$') &&
                               sc_equal(sc_basename(words.at[1]), sc_basename(real));
    return starts_its_namesake ? sc_real_path(arena, place.tree, words.at[1]) : real;
}

static void add_places(const sc_tool_search *search, const sc_value *row, const char *place, sc_tools *places)
{
    sc_arena *arena = search->arena;
    const char *real = sc_after(place, "real:");
    place = real ? real : place;
    const char *end = *place == '{' ? strchr(place, '}') : NULL, *source = "its default place";
    SC_EACH (start, end ? values_of(search, sc_between(arena, place + 1, end), &source) : SC_STRINGS("")) {
        const char *first = real ? program_behind(search, *start) : *start;
        SC_PUSH(arena, *places,
                {sc_get_text(row, "name"),
                 sc_normalize(arena, sc_format(arena, "%s%s", first, end ? end + 1 : place)), source, row});
    }
}

const char *sc_ending_variable(sc_tools places)
{
    const sc_tool *last = places.count ? &places.at[places.count - 1] : NULL;
    return last && sc_matches(last->row, "ends_at", last->source) ? last->source : NULL;
}

sc_tools sc_tool_places(const sc_tool_search *search, const sc_value *row, const char *key)
{
    sc_tools places = {0};
    SC_EACH (place, sc_get_members(row, key))
        if (!sc_ending_variable(places))
            add_places(search, row, place->value->text, &places);
    return places;
}

static bool is_program(const sc_value *row)
{
    return sc_equal(sc_get_text(row, "kind"), "program") || sc_equal(sc_get_text(row, "kind"), "command");
}

/* `which` passes over what cannot be executed. An image's modes are not kept. */
static bool can_serve(const sc_tool_search *search, const sc_value *row, const char *path)
{
    sc_tree *tree = search->target->tree;
    if (!sc_exists(search->arena, tree, path) || sc_nodes_lack(search->arena, search->target, path, false))
        return false;
    if (!is_program(row))
        return true;
    struct stat status;
    const char *on_disk = sc_disk_path(search->arena, tree, path);
    return !sc_is_directory(search->arena, tree, path) &&
           (!on_disk || stat(on_disk, &status) != 0 || (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)));
}

sc_tool sc_tool_at(const sc_tool_search *search, sc_tool place)
{
    sc_arena *arena = search->arena;
    const sc_target *target = search->target;
    const char *by_loader = sc_after(place.path, "loader:"), *by_cache = sc_after(place.path, "cache:");
    if (by_loader || by_cache) {
        sc_loader loader = sc_target_loader(arena, target, 0);
        sc_candidate found = {.rule = SC_BY_CACHE};
        if (by_loader)
            sc_locate(arena, &loader, NULL, by_loader, &found);
        else
            found.place.path =
                sc_dup(arena, sc_ldcache_find(&loader.cache, by_cache, loader.abi, loader.hwcaps));
        return (sc_tool){place.name, found.place.path, sc_rule_name(found.rule), place.row};
    }
    const char *whole = sc_path(arena, target->working_directory, place.path);
    bool is_pattern = strchr(whole, '*') && !sc_exists(arena, target->tree, whole);
    place.path = NULL;
    SC_EACH (match, is_pattern ? sc_expand_once(arena, target, "/", whole) : SC_STRINGS(whole))
        if (can_serve(search, place.row, *match) &&
            (!place.path || sc_version_compare(*match, place.path) > 0))
            place.path = *match;
    return place;
}

sc_tool sc_tool_from_variable(const sc_tool_search *search, const sc_value *row, const char *variable)
{
    sc_arena *arena = search->arena;
    sc_tool named = {sc_get_text(row, "name"), sc_target_variable(search->target, variable), variable, row};
    /* A shell reads it, so it may be "ccache g++". */
    if (sc_equal(sc_get_text(row, "kind"), "command"))
        named.path = sc_until(arena, named.path, " ");
    if (!is_program(row) || strchr(named.path, '/'))
        return sc_tool_at(search, named);
    sc_tools places = {0};
    add_places(search, row, sc_format(arena, "{PATH}/%s", named.path), &places);
    named.path = NULL;
    SC_EACH (place, places)
        named.path = named.path ? named.path : sc_tool_at(search, *place).path;
    return named;
}

const char *sc_text_after(sc_arena *arena, const sc_file *file, const char *section, const char *mark,
                          bool (*fits)(const char *rest))
{
    enum { LONGEST_TEXT = 255 };
    sc_arena *scratch = sc_scratch(arena);
    sc_bytes bytes = section ? sc_section_of(scratch, file, section) : sc_constants_of(scratch, file);
    const char *found = NULL;
    for (size_t at = 0; *mark && !found && (at = sc_find(bytes, at, mark)) < bytes.size; at++) {
        sc_bytes rest = sc_from(bytes, at + strlen(mark));
        const char *text =
            sc_dup_n(scratch, rest.size ? rest.data : bytes.data, SC_MIN(rest.size, LONGEST_TEXT));
        found = !fits || fits(text) ? sc_dup(arena, text) : NULL;
    }
    sc_arena_release(scratch);
    return found;
}

static const char *number_at(sc_arena *arena, const char *text)
{
    return isdigit((unsigned char)*text) ? sc_dup_n(arena, text, strspn(text, "0123456789.")) : NULL;
}

static bool starts_with_number(const char *text)
{
    return isdigit((unsigned char)text[strspn(text, " ")]);
}

static const char *release_in_file(const sc_tool_search *search, const char *path, const char *mark)
{
    enum { FIRST_CUDA_NUMBER = 1000 };
    sc_arena *arena = search->arena;
    const char *text =
        sc_text_after(arena, sc_open(arena, search->target->tree, path), NULL, mark, starts_with_number);
    if (!text)
        return NULL;
    text += strspn(text, " ");
    const char *number = number_at(arena, text);
    /* "release 13.0, V13.0.88" */
    if (sc_starts(text + strlen(number), ", V"))
        return number_at(arena, text + strlen(number) + strlen(", V"));
    /* Headers write 13.0 as 13000. */
    unsigned whole = strchr(number, '.') ? 0 : (unsigned)strtoul(number, NULL, 10);
    return whole >= FIRST_CUDA_NUMBER ? sc_cuda_name(arena, whole) : number;
}

/* NVIDIA's wheels and its libraries' file names have the toolkit's release, and are quicker to read. */
static const char *cuda_release(const sc_tool_search *search, const char *path)
{
    sc_arena *arena = search->arena;
    const char *real = program_behind(search, path), *name = sc_basename(real);
    sc_place in_site = {search->target->tree, sc_site_above(arena, real) ? real : NULL};
    const sc_package *package = sc_package_of(arena, search->target->catalogs, in_site, NULL);
    if (package && sc_package_is(package->name, SC_VENDOR_LIBRARY) && sc_cuda_parse(package->version))
        return package->version;
    if (sc_glob("lib*.so.1[0-9].*.*", name))
        return number_at(arena, sc_soname_version(name));
    return release_in_file(search, real, "Cuda compilation tools, release ");
}

/* Debian puts the major version in the program's name. Elsewhere, gcc has one directory for its own files,
 * lib/gcc/MACHINE/VERSION. */
static const char *gcc_release(const sc_tool_search *search, const char *path)
{
    sc_arena *arena = search->arena;
    const char *real = sc_real_path(arena, search->target->tree, path), *name = sc_basename(real);
    if (strstr(name, "clang") || strstr(name, "cache"))
        return NULL;
    if (sc_glob("*-[1-9]", name) || sc_glob("*-[1-9][0-9]", name))
        return strrchr(name, '-') + 1;
    sc_strings own = sc_expand(arena, search->target->tree, sc_dirname(arena, sc_dirname(arena, real)),
                               "lib/gcc/*/[1-9]*");
    return own.count == 1 ? sc_basename(own.at[0]) : NULL;
}

const char *sc_tool_release(const sc_tool_search *search, const sc_tool *tool)
{
    const char *kind = sc_get_text(tool->row, "release");
    const char *key = sc_format(search->arena, "%p %s", kind ? (const void *)kind : tool->row, tool->path),
               *release = sc_recall(search->target, key);
    if (release)
        return *release ? release : NULL;
    if (kind)
        release = sc_equal(kind, "gcc") ? gcc_release(search, tool->path) : cuda_release(search, tool->path);
    SC_EACH (mark, sc_get_members(tool->row, "release_after"))
        release = release ? release : release_in_file(search, tool->path, mark->value->text);
    sc_remember(search->arena, search->target, key, release ? release : "");
    return release;
}
