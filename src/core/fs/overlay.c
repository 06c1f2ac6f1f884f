#include "core/fs/overlay.h"

#include "core/base/limits.h"
#include "core/fs/tree_kind.h"

#include <errno.h>

/* A library's RPATH leads from one layer into the other through "..", so those are resolved by the text. */
static const char *plain(sc_arena *arena, const sc_overlay *overlay, const char *path)
{
    return strstr(path, "/.") && sc_starts(path, overlay->top) ? sc_normalize(arena, path) : path;
}

static const char *upper_path(sc_arena *arena, const sc_overlay *overlay, const char *path)
{
    const char *rest = sc_after(path, overlay->top);
    return rest && (!*rest || *rest == '/') ? sc_format(arena, "%s%s", overlay->upper, rest) : NULL;
}

/* The layer that has the entry itself. The tree is NULL if it is gone. */
static sc_place entry_at(sc_arena *arena, const sc_overlay *overlay, const char *path)
{
    sc_place upper = {overlay->disk, upper_path(arena, overlay, path)};
    if (upper.path && (sc_exists(arena, upper.tree, upper.path) || sc_is_link(arena, upper)))
        return upper;
    bool is_gone = sc_map_get(&overlay->gone, path) || sc_map_get(&overlay->gone, sc_dirname(arena, path));
    return (sc_place){is_gone ? NULL : overlay->lower, path};
}

static const char *link_target(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_place entry = entry_at(arena, tree->overlay, plain(arena, tree->overlay, path));
    return entry.tree ? entry.tree->kind->link_target(arena, entry.tree, entry.path) : NULL;
}

/* A link in one layer may lead to a file in the other. */
static const char *followed(sc_arena *arena, sc_tree *tree, const char *path)
{
    path = plain(arena, tree->overlay, path);
    for (int links = 0; links < SC_MAX_SYMLINKS && sc_starts(path, tree->overlay->top) && strstr(path, ".so");
         links++) {
        const char *target = sc_where_link_leads(arena, (sc_place){tree, path});
        if (!target)
            break;
        path = target;
    }
    return path;
}

static sc_place file_at(sc_arena *arena, sc_tree *tree, const char *path)
{
    return entry_at(arena, tree->overlay, followed(arena, tree, path));
}

static const sc_file *open_file(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_place place = file_at(arena, tree, path);
    const sc_file *file = place.tree ? sc_open(arena, place.tree, place.path) : sc_bare_file(SC_MISSING);
    return file->is.kind == SC_MISSING ? sc_unopenable(arena, tree, path, ENOENT) : file;
}

static sc_kind look(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_place place = file_at(arena, tree, path);
    return place.tree ? place.tree->kind->look(arena, place.tree, place.path) : SC_MISSING;
}

static sc_bytes read_bytes(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_place place = file_at(arena, tree, path);
    return place.tree ? place.tree->kind->read(arena, place.tree, place.path) : (sc_bytes){0};
}

static int read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    const sc_overlay *overlay = tree->overlay;
    path = plain(arena, overlay, path);
    const char *upper = upper_path(arena, overlay, path);
    if (!upper)
        return sc_read_directory(arena, overlay->lower, path, entries);
    sc_map above = {0};
    sc_directory below = {0};
    bool has_upper = sc_read_directory(arena, overlay->disk, upper, entries) == 0;
    SC_EACH (entry, *entries)
        sc_map_add(arena, &above, entry->name, entry->name);
    int error =
        sc_map_get(&overlay->gone, path) ? ENOENT : sc_read_directory(arena, overlay->lower, path, &below);
    SC_EACH (entry, below)
        if (!sc_map_get(&above, entry->name) &&
            !sc_map_get(&overlay->gone, sc_path(arena, path, entry->name)))
            SC_PUSH(arena, *entries, *entry);
    return has_upper ? 0 : error;
}

static const char *real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    path = followed(arena, tree, path);
    sc_place place = entry_at(arena, tree->overlay, path);
    return place.tree && sc_equal(place.path, path) ? sc_real_path(arena, place.tree, path) : path;
}

static const char *disk_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_place place = file_at(arena, tree, path);
    return place.tree ? sc_disk_path(arena, place.tree, place.path) : NULL;
}

sc_tree *sc_tree_overlaid(sc_arena *arena, sc_overlay overlay)
{
    static const sc_tree_kind kind = {open_file, look,        read_bytes, read_directory,
                                      real_path, link_target, disk_path};
    return sc_tree_new(arena, (sc_tree){&kind, .overlay = SC_COPY(arena, overlay)});
}
