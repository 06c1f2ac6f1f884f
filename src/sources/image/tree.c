/* An image's files as a tree. */
#include "core/base/limits.h"
#include "core/format/file_names.h"
#include "core/fs/tree_kind.h"
#include "sources/image/image.h"

#include <dirent.h>
#include <errno.h>

/* Hard links share an entry, and so are one file. */
static const sc_file *file_of(sc_arena *arena, sc_tree *tree, const sc_node *node)
{
    const char *key = sc_address_key(arena, node->entry);
    sc_arena *kept = sc_lock(arena, &tree->arena);
    sc_file *file = sc_map_get(&tree->files, key);
    if (!file) {
        sc_file_outline outline =
            node->entry->contents == SC_OUTLINED ? sc_outline_open(kept, node) : (sc_file_outline){0};
        file = sc_file_of(kept, sc_identify(kept, outline.bytes.data ? outline.bytes : sc_node_bytes(node)));
        file->id = ++tree->last_id;
        file->backing.size = file->stamp.size = node->entry->size;
        file->outline = outline;
        if (outline.bytes.data)
            file->is.bytes = (sc_bytes){0};
        sc_map_set(kept, &tree->files, sc_dup(kept, key), file);
    }
    sc_unlock(kept);
    return file;
}

static const sc_file *open_file(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_node_path found = sc_layers_find(arena, tree->layers, path);
    const sc_node *node = found.node;
    if (!node)
        return sc_unopenable(arena, tree, path, found.error);
    if (node->type != S_IFREG)
        return sc_bare_file(node->type == S_IFDIR ? SC_DIRECTORY : SC_SPECIAL);
    if (node->is_denied) {
        const char *detail = sc_format(arena, "the image's user %s has no permission", tree->layers->user);
        return sc_file_of(arena, (sc_contents){SC_UNREADABLE, detail});
    }
    if (node->entry->contents == SC_LEFT_OUT)
        return sc_file_of(arena,
                          (sc_contents){node->entry->size > SC_MAX_FILE_SIZE ? SC_TOO_LARGE : SC_OTHER});
    return file_of(arena, tree, node);
}

static sc_kind look(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_node_path found = sc_layers_find(arena, tree->layers, path);
    sc_kind kind = found.node && found.node->type == S_IFDIR ? SC_DIRECTORY : SC_UNRECORDED;
    if (tree->log)
        sc_log_file(tree, path,
                    found.node ? sc_bare_file(kind) : sc_unopenable(arena, tree, path, found.error));
    return found.node ? kind : SC_MISSING;
}

static sc_bytes in_memory(sc_arena *arena, sc_tree *tree, const char *path, bool *is_left_out)
{
    const sc_node *node = sc_layers_find(arena, tree->layers, path).node;
    if (!node || node->type != S_IFREG)
        return (sc_bytes){0};
    if (is_left_out)
        *is_left_out = node->entry->contents == SC_LEFT_OUT;
    if (is_left_out && node->is_denied)
        return (sc_bytes){0};
    if (node->entry->contents != SC_OUTLINED)
        return sc_node_bytes(node);
    const sc_file *file = file_of(arena, tree, node);
    return is_left_out ? file->outline.bytes : sc_bytes_of(arena, file);
}

static sc_bytes read_bytes(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_bytes bytes = sc_bytes_in_layers(arena, tree, path);
    if (bytes.size > SC_MAX_TEXT_SIZE)
        sc_fail(arena, "a text file is larger than 256 MiB");
    return bytes;
}

/* Python reads a module's source unless it can read the bytecode beside it. */
static bool is_denied_source(sc_arena *arena, const sc_node *directory, const char *name)
{
    if (!sc_node_child(directory, name)->is_denied || !sc_ends(name, ".py"))
        return false;
    const sc_node *cache = sc_node_child(directory, "__pycache__");
    const char *stem = sc_dup_n(arena, name, strlen(name) - strlen("py"));
    SC_EACH (each, sc_node_names(arena, cache))
        if (sc_starts(*each, stem) && !sc_node_child(cache, *each)->is_denied)
            return false;
    return true;
}

static int read_directory(sc_arena *arena, sc_tree *tree, const char *path, sc_directory *entries)
{
    const sc_node *node = sc_layers_find(arena, tree->layers, path).node;
    SC_EACH (name, sc_node_names(arena, node)) {
        const sc_node *child = sc_node_child(node, *name);
        bool is_data = child->type == S_IFREG && child->entry->is_plain_data;
        SC_PUSH(arena, *entries,
                {*name, IFTODT(child->type), is_data && !sc_is_named_as_module(*name), child->is_skipped,
                 is_denied_source(arena, node, *name)});
    }
    return node ? 0 : ENOENT;
}

static const char *real_path(sc_arena *arena, sc_tree *tree, const char *path)
{
    sc_node_path found = sc_layers_find(arena, tree->layers, path);
    if (found.node && tree->log)
        sc_map_set(arena, &tree->log->real_paths, path, found.real_path);
    return found.node ? found.real_path : path;
}

static const char *link_target(sc_arena *arena, sc_tree *tree, const char *path)
{
    const sc_node *link = sc_node_itself(arena, tree->layers, path);
    return link && link->type == S_IFLNK ? link->entry->target : NULL;
}

sc_tree *sc_tree_of_container(sc_arena *arena, const sc_container *container)
{
    static const sc_tree_kind kind = {
        open_file, look, read_bytes, read_directory, real_path, link_target, .in_memory = in_memory};
    return sc_tree_new(arena, (sc_tree){&kind, .layers = container->files});
}
