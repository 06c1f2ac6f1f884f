#include "environment/model/model.h"

#include "core/format/file_names.h"
#include "environment/imports/parser.h"

#include <ctype.h>
#include <limits.h>

bool sc_is_source(const char *path)
{
    return sc_ends(path, ".py");
}

/* importlib takes a name with this Python's tag, then one for the stable ABI, then a plain one, then source.
 */
bool sc_is_imported_before(const char *name, const char *other)
{
    return !sc_is_source(name) && (sc_is_source(other) || strlen(name) > strlen(other));
}

const char *sc_module_of_file(sc_arena *arena, const sc_package *package, const char *path)
{
    const char *below = package->manager == SC_PIP ? sc_path_below(path, package->site)
                                                   : sc_after(strstr(path, "-packages/"), "-packages/"),
               *row = below ? below : path;
    if (package->manager != SC_PIP && !below)
        return NULL;
    path = row;
    SC_EACH (mount, package->mounts)
        if (sc_starts(row, mount->path) && strchr("/.", row[strlen(mount->path)]))
            path = sc_format(arena, "%s%s", mount->module, row + strlen(mount->path));
    const char *name = sc_basename(path);
    char *module = sc_between(arena, path, strchrnul(name, '.'));
    if (!(sc_is_source(name) || sc_ends(name, ".so") || sc_ends(name, ".pyd")) || !*module ||
        *module == '/' || strpbrk(module, ".-"))
        return NULL;
    if (sc_ends(module, "/__init__"))
        *strrchr(module, '/') = '\0';
    return sc_replace(arena, module, "/", ".");
}

sc_strings sc_top_modules(sc_arena *arena, const sc_package *package)
{
    sc_map found = {0};
    SC_EACH (row, package->files) {
        const char *name = sc_basename(row->path);
        bool is_package = sc_starts(name, "__init__."),
             may_be_top = name == row->path || package->mounts.count || package->manager != SC_PIP;
        const char *module = is_package || may_be_top ? sc_module_of_file(arena, package, row->path) : NULL;
        if (module && (is_package || !strchr(module, '.')))
            sc_map_add(arena, &found, module, package);
    }
    sc_strings tops = {0};
    /* In this order, each comes just before what lies below it. */
    SC_EACH (module, sc_map_keys(arena, &found))
        if (!tops.count || !sc_starts(*module, SC_LAST(tops)) || (*module)[strlen(SC_LAST(tops))] != '.')
            SC_PUSH(arena, tops, *module);
    return tops;
}

/* "lib*.so" says nothing about any one file. */
static bool is_specific(const char *pattern)
{
    enum { FEWEST_LETTERS = 3 };
    size_t letters = 0;
    for (pattern += sc_starts(pattern, "lib") ? strlen("lib") : 0; *pattern && *pattern != '.'; pattern++)
        letters += isalnum((unsigned char)*pattern) != 0;
    return letters >= FEWEST_LETTERS;
}

/* Whether the name is the text, and then perhaps a suffix or the hash that auditwheel adds. */
static bool is_name_of(const char *text, const char *name)
{
    const char *rest = *text ? sc_after(name, text) : NULL;
    return rest && (!*rest || *rest == '.' || (*rest == '-' && strspn(rest + 1, "0123456789abcdef") == 8));
}

sc_naming sc_how_named(const char *string, const char *file_name)
{
    const char *last = sc_basename(string), *dot = strrchr(last, '.'),
               *bare = sc_starts(file_name, "lib") ? &file_name[strlen("lib")] : file_name;
    /* The last part of a module's name. */
    if (!strstr(last, ".so") && !sc_is_dll_name(last) && dot && dot[1] != '*')
        last = dot + 1;
    if (!strchr(last, '*')) {
        if (is_name_of(last, file_name))
            return SC_NAMED;
        return is_name_of(last, bare) ? SC_NAMED_BARE : SC_NOT_NAMED;
    }
    char stem[NAME_MAX + 1] = "";
    memcpy(stem, file_name, SC_MIN(strcspn(file_name, "."), NAME_MAX));
    return is_specific(last) && (sc_glob(last, file_name) || sc_glob(last, stem)) ? SC_NAMED_BY_PATTERN
                                                                                  : SC_NOT_NAMED;
}

const char *sc_word_for(sc_arena *arena, const char *file_name)
{
    enum { SHORTEST = 3 };
    bool is_library = sc_starts(file_name, "lib") && !sc_python_tag(file_name);
    const char *name = file_name + (is_library ? strlen("lib") : 0);
    size_t whole = strcspn(name, "."), start = SC_MIN(whole, SHORTEST);
    /* Source that chooses among builds has only the start of their names. */
    return sc_dup_n(arena, name, start + strcspn(name + start, is_library ? ".-_0123456789" : ".0123456789"));
}

/* Only a file that holds the word is parsed. Without a file's name, it looks for RTLD_GLOBAL. */
static bool package_says(sc_arena *arena, const sc_package *package, const char *word, const char *file_name)
{
    sc_source_request request = {&(sc_python_platform){0}, "", "", .is_whole = true};
    sc_arena *scratch = sc_scratch(arena);
    bool found = false;
    SC_EACH (row, package->files) {
        sc_place file = sc_place_of_row(scratch, package, row);
        if (found || !sc_is_source(file.path) || !sc_may_hold_any(scratch, file, SC_STRINGS(word)))
            continue;
        const sc_python_source *source =
            sc_read_python(scratch, sc_read_text(scratch, file.tree, file.path), request);
        found = !file_name && source->opens_globally;
        SC_EACH (string, source->strings)
            found |= file_name && sc_how_named(*string, file_name);
        sc_arena_release(scratch);
    }
    sc_arena_release(scratch);
    return found;
}

bool sc_source_names(sc_arena *arena, const sc_package *package, const char *file_name)
{
    return package_says(arena, package, sc_word_for(arena, file_name), file_name);
}

bool sc_source_opens_globally(sc_arena *arena, const sc_package *package)
{
    return package_says(arena, package, "RTLD_GLOBAL", NULL);
}

sc_mounts sc_mapped_modules(sc_arena *arena, const char *source)
{
    sc_mounts mapped = {0};
    for (sc_tokenizer in = {arena, source}; sc_next_line(&in);)
        for (const sc_token *name = in.line.at; name + 2 < in.line.at + in.line.count; name++) {
            if (name->kind != SC_TOKEN_STRING || name[2].kind != SC_TOKEN_STRING || *name[2].text != '/' ||
                memchr(name->text, '.', name->size) || *name->text == '/')
                continue;
            const char *path = sc_token_text(arena, name + 2);
            if (sc_ends(path, ".py"))
                path = sc_ends(path, "/__init__.py") ? sc_dirname(arena, path)
                                                     : sc_between(arena, path, strrchr(path, '.'));
            SC_PUSH(arena, mapped, {sc_token_text(arena, name), path});
        }
    return mapped;
}
