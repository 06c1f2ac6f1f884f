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
    const char *pattern = sc_format(arena, "%s.*", sc_basename(path));
    if (sc_is_directory(arena, package->tree, path))
        add_directory(arena, package, path, 0);
    else
        SC_EACH (file, sc_expand(arena, package->tree, sc_dirname(arena, path), pattern))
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
    const char *listed = sc_read_metadata(arena, package, "top_level.txt");
    SC_EACH (name, listed ? sc_words(arena, listed, "\r\n") : sc_list(arena, package->tree, directory)) {
        const char *module = sc_until(arena, *name, ".");
        const char *init = sc_format(arena, "%s/%s/__init__.py", directory, *name);
        if (*module && (listed || sc_is_library_name(*name) || sc_exists(arena, package->tree, init)))
            mount(arena, package, module, sc_path(arena, directory, module));
    }
}

void sc_follow_editable(sc_arena *arena, sc_package *package)
{
    /* PEP 610. */
    const char *problem, *record = sc_read_metadata(arena, package, "direct_url.json");
    const sc_value *origin = record ? sc_json_parse(arena, sc_text_bytes(record), &problem) : NULL;
    package->is_editable = sc_get_number(sc_get(origin, "dir_info"), "editable");
    SC_EACH (row, package->is_editable ? package->files : (sc_record_rows){0}) {
        if (strchr(row->path, '/') || sc_is_library_name(row->path))
            continue;
        const char *text = sc_read_text(arena, package->tree, sc_path(arena, package->site, row->path));
        SC_EACH (line, sc_words(arena, sc_ends(row->path, ".pth") ? text : NULL, "\r\n"))
            if (**line != '#' && !sc_starts(*line, "import"))
                mount_directory(arena, package, sc_normalize(arena, sc_path(arena, package->site, *line)));
        if (text && sc_ends(row->path, ".py"))
            SC_EACH (each, sc_mapped_modules(arena, text))
                mount(arena, package, each->module, each->path);
    }
}
