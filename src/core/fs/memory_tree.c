/* A tree that holds only what was put into it: a wheel's members, or a snapshot's record. */
#include "core/fs/tree_kind.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

sc_file *sc_tree_put(sc_arena *arena, sc_tree *tree, const char *path, sc_contents contents)
{
    sc_file *file = sc_file_of(arena, contents);
    file->id = ++tree->last_id;
    sc_map_set(arena, &tree->files, path, file);
    /* A complete tree lists what it holds, up to the first directory that it knew already. */
    for (bool is_new = tree->complete; is_new && path[0] == '/' && path[1]; path = sc_dirname(arena, path)) {
        sc_strings *names = SC_MAP_ENTRY(arena, &tree->listings, sc_dirname(arena, path), sc_strings);
        is_new = !names->count;
        SC_PUSH(arena, *names, sc_basename(path));
    }
    return file;
}

void sc_tree_put_alias(sc_arena *arena, sc_tree *tree, const char *path, const char *real_path)
{
    sc_map_set(arena, &tree->aliases, path, real_path);
}

void sc_tree_put_listing(sc_arena *arena, sc_tree *tree, const char *path, sc_strings names)
{
    sc_sort(names);
    sc_map_set(arena, &tree->listings, path, SC_COPY(arena, names));
}

static const char *real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    const char *real = sc_map_get(&tree->aliases, path);
    if (real)
        return real;
    if (sc_map_get(&tree->files, path))
        return path;
    path = sc_normalize(arena, path);
    real = sc_map_get(&tree->aliases, path);
    if (real)
        return real;
    const char *parent = sc_map_get(&tree->aliases, sc_dirname(arena, path));
    return parent ? sc_path(arena, parent, sc_basename(path)) : path;
}

static int compare_names(const void *name, const void *listed)
{
    return strcmp(name, *(const char *const *)listed);
}

/* The recorded file, a bare one, or NULL for one that is known to exist and no more. */
static const sc_file *find_in_memory(sc_arena *arena, sc_tree *tree, const char *path)
{
    const char *real = sc_real_path(arena, tree, path);
    const sc_file *file = sc_map_get(&tree->files, real);
    if (file)
        return file->is.kind == SC_UNRECORDED ? NULL : file;
    if (sc_map_get(&tree->listings, real))
        return sc_bare_file(SC_DIRECTORY);
    if (tree->complete)
        return sc_bare_file(SC_MISSING);
    for (const char *child = real; child[0] == '/' && child[1]; child = sc_dirname(arena, child)) {
        const char *parent = sc_dirname(arena, child);
        const sc_strings *names = sc_map_get(&tree->listings, parent);
        if (names) {
            if (!names->count || !bsearch(sc_basename(child), (const void *)names->at, names->count,
                                          sizeof *names->at, compare_names))
                return sc_bare_file(SC_MISSING);
            return child == real ? NULL : sc_bare_file(SC_UNRECORDED);
        }
        file = sc_map_get(&tree->files, parent);
        if (file && file->is.kind == SC_MISSING)
            return file;
    }
    return sc_bare_file(SC_UNRECORDED);
}

static const sc_file *open_in_memory(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = find_in_memory(arena, tree, path);
    return file ? file : sc_bare_file(SC_UNRECORDED);
}

static sc_kind look_in_memory(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_file *file = find_in_memory(arena, tree, path);
    if (file && file->is.kind <= SC_DANGLING)
        return SC_MISSING;
    return file && file->is.kind == SC_DIRECTORY ? SC_DIRECTORY : SC_UNRECORDED;
}

static sc_bytes read_bytes(sc_arena *arena, sc_tree *tree, const char *path)
{
    return sc_bytes_of(arena, open_in_memory(arena, tree, path));
}

static int read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    const sc_strings *listed = sc_map_get(&tree->listings, real_path(arena, tree, path));
    SC_EACH (name, listed ? *listed : (sc_strings){0})
        SC_PUSH(arena, *entries, {*name, DT_UNKNOWN});
    return listed ? 0 : ENOENT;
}

static const sc_tree_kind of_memory = {open_in_memory, look_in_memory, read_bytes, read_directory, real_path};

sc_tree *sc_tree_in_memory(sc_arena *arena, bool complete)
{
    return sc_tree_new(arena, (sc_tree){&of_memory, .complete = complete});
}
