#include "check/packages/readers.h"

#include "check/supplied.h"
#include "core/base/document.h"
#include "core/base/limits.h"
#include "core/format/file_names.h"

#include <dirent.h>

static void add_file(sc_arena *arena, sc_package *package, const char *path)
{
    const char *below = sc_path_below(path, package->site);
    if (sc_ends(path, ".py") || sc_is_library_name(sc_basename(path)))
        SC_PUSH(arena, package->files, {below ? below : path});
}

static void add_directory(sc_arena *arena, sc_package *package, const char *directory, unsigned depth)
{
    sc_directory entries = {0};
    if (depth > SC_MAX_DIRECTORY_DEPTH || sc_read_directory(arena, package->tree, directory, &entries) != 0)
        return;
    SC_EACH (entry, entries) {
        const char *path = sc_path(arena, directory, entry->name);
        if (entry->type == DT_DIR ||
            (entry->type == DT_UNKNOWN && sc_is_directory(arena, package->tree, path)))
            add_directory(arena, package, path, depth + 1);
        else
            add_file(arena, package, path);
    }
}

void sc_add_module_files(sc_arena *arena, sc_package *package, const char *path)
{
    if (sc_is_directory(arena, package->tree, path)) {
        add_directory(arena, package, path, 0);
        return;
    }
    sc_strings files =
        sc_expand(arena, package->tree, sc_dirname(arena, path), sc_format(arena, "%s.*", sc_basename(path)));
    SC_EACH (file, files)
        add_file(arena, package, *file);
}

static void mount(sc_arena *arena, sc_package *package, const char *module, const char *path)
{
    size_t earlier = package->files.count;
    sc_add_module_files(arena, package, path);
    if (package->files.count > earlier)
        SC_PUSH(arena, package->mounts, {module, path});
}

/* A .pth file puts a whole directory of the project on sys.path. */
static void mount_directory(sc_arena *arena, sc_package *package, const char *directory)
{
    const char *listed =
        sc_read_text(arena, package->tree, sc_path(arena, package->directory, "top_level.txt"));
    sc_strings names = listed ? sc_words(arena, listed, "\r\n") : sc_list(arena, package->tree, directory);
    SC_EACH (name, names) {
        const char *module = sc_dup_n(arena, *name, strcspn(*name, ".")),
                   *path = sc_path(arena, directory, module);
        if (*module &&
            (listed || sc_is_library_name(*name) ||
             sc_exists(arena, package->tree, sc_format(arena, "%s/%s/__init__.py", directory, *name))))
            mount(arena, package, module, path);
    }
}

static void mount_mapping(sc_arena *arena, sc_package *package, const char *source)
{
    sc_mounts mapped = sc_mapped_modules(arena, source ? source : "");
    SC_EACH (each, mapped)
        mount(arena, package, each->module, each->path);
}

/* PEP 610. */
static bool is_editable(sc_arena *arena, const sc_package *package)
{
    const char *problem, *text = NULL;
    SC_EACH (row, package->files)
        if (sc_ends(row->path, ".dist-info/direct_url.json"))
            text = sc_read_text(arena, package->tree, sc_path(arena, package->directory, "direct_url.json"));
    const sc_value *origin =
        text ? sc_json_parse(arena, (sc_bytes){(const uint8_t *)text, strlen(text)}, &problem) : NULL;
    return sc_get_number(sc_get(origin, "dir_info"), "editable");
}

void sc_follow_editable(sc_arena *arena, sc_package *package)
{
    package->is_editable = is_editable(arena, package);
    for (size_t i = 0, count = package->is_editable ? package->files.count : 0; i < count; i++) {
        const char *name = package->files.at[i].path;
        bool is_path_file = sc_ends(name, ".pth");
        if (strchr(name, '/') || !(is_path_file || sc_ends(name, ".py")))
            continue;
        const char *text = sc_read_text(arena, package->tree, sc_path(arena, package->site, name));
        sc_strings lines = is_path_file ? sc_words(arena, text, "\r\n") : (sc_strings){0};
        SC_EACH (line, lines)
            if (**line != '#' && !sc_starts(*line, "import"))
                mount_directory(arena, package, sc_normalize(arena, sc_path(arena, package->site, *line)));
        if (!is_path_file)
            mount_mapping(arena, package, text);
    }
}
