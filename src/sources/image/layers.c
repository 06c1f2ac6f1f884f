/* After the OCI image specification, "Image Layer Filesystem Changeset". */
#include "sources/image/image.h"

#include "core/base/limits.h"

#include <errno.h>

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

sc_bytes sc_node_bytes(const sc_node *node)
{
    if (!node || node->type != S_IFREG)
        return (sc_bytes){0};
    const sc_entry *entry = node->entry;
    if (!entry->size || entry->contents == SC_LEFT_OUT || entry->contents == SC_OUTLINED)
        return sc_text_bytes("");
    sc_bytes all = entry->contents == SC_IN_PLACE ? node->layer->bytes : node->layer->store->bytes;
    return sc_slice(all, entry->offset, entry->size);
}

sc_node *sc_node_child(const sc_node *directory, const char *name)
{
    return directory && directory->children ? sc_map_get(directory->children, name) : NULL;
}

sc_strings sc_node_names(sc_arena *arena, const sc_node *directory)
{
    return directory && directory->children ? sc_map_keys(arena, directory->children) : (sc_strings){0};
}

sc_node_path sc_layers_find(sc_arena *arena, const sc_layers *layers, const char *path)
{
    SC_VEC(sc_node *) above = {0};
    sc_node_path at = {(sc_node *)&layers->root, 0, "/"};
    unsigned links = 0;
    while (*(path += strspn(path, "/"))) {
        const char *name = sc_until(arena, path, "/");
        path += strlen(name);
        if (at.node->type != S_IFDIR)
            return (sc_node_path){.error = ENOTDIR};
        /* The root is its own parent. */
        if (sc_equal(name, "..") && above.count)
            at = (sc_node_path){above.at[--above.count], 0, sc_dirname(arena, at.real_path)};
        if (sc_equal(name, "..") || sc_equal(name, "."))
            continue;
        sc_node *child = sc_node_child(at.node, name);
        if (!child || (child->type == S_IFLNK && ++links > SC_MAX_SYMLINKS))
            return (sc_node_path){.error = child ? ELOOP : ENOENT};
        if (child->type != S_IFLNK) {
            SC_PUSH(arena, above, at.node);
            at = (sc_node_path){child, 0, sc_path(arena, at.real_path, name)};
            continue;
        }
        path = sc_format(arena, "%s%s", child->entry->target, path);
        if (*path == '/') {
            above.count = 0;
            at = (sc_node_path){(sc_node *)&layers->root, 0, "/"};
        }
    }
    return at;
}

const sc_node *sc_node_itself(sc_arena *arena, const sc_layers *layers, const char *path)
{
    return sc_node_child(sc_layers_find(arena, layers, sc_dirname(arena, path)).node, sc_basename(path));
}

typedef struct laying {
    sc_layers *layers;
    sc_arena *arena;
    /* By path, until a link or a whiteout may have changed what a path means. */
    sc_map directories;

} laying;

static sc_node *put(laying *job, sc_node *directory, const char *name, sc_node node)
{
    node.number = job->layers->count;
    sc_node *kept = SC_COPY(job->arena, node);
    if (!directory->children)
        directory->children = SC_NEW(job->arena, sc_map);
    sc_map_set(job->arena, directory->children, name, kept);
    return kept;
}

/* A layer need not list the directories above a file. */
static sc_node *directory_at(laying *job, const char *path, unsigned depth)
{
    sc_node *known = path[1] ? sc_map_get(&job->directories, path) : &job->layers->root;
    if (known)
        return known;
    if (depth > SC_MAX_DIRECTORY_DEPTH)
        sc_fail(job->arena, "directories are nested more than 256 deep");
    const char *above = sc_dirname(job->arena, path), *name = sc_basename(path);
    sc_node *parent = directory_at(job, above, depth + 1), *found = sc_node_child(parent, name);
    if (found && found->type == S_IFLNK) {
        const char *target = sc_path(job->arena, above, found->entry->target);
        found = sc_layers_find(job->arena, job->layers, path).node;
        found = found ? found : directory_at(job, sc_normalize(job->arena, target), depth + 1);
    }
    if (!found || found->type != S_IFDIR)
        found = put(job, parent, name, (sc_node){S_IFDIR});
    found->number = job->layers->count;
    sc_map_set(job->arena, &job->directories, path, found);
    return found;
}

/* A whiteout hides only what lower layers have, wherever it stands in its own. */
static void hide(laying *job, sc_node *directory, const char *name)
{
    sc_node *node = sc_node_child(directory, name);
    if (node && node->number < job->layers->count) {
        sc_map_set(job->arena, directory->children, name, NULL);
        return;
    }
    SC_EACH (inner, sc_node_names(job->arena, node))
        hide(job, node, *inner);
}

static const char *add_entry(laying *job, const sc_layer *layer, const sc_entry *entry)
{
    sc_arena *arena = job->arena;
    const char *name = sc_basename(entry->path);
    sc_node *directory = directory_at(job, sc_dirname(arena, entry->path), 0),
            *earlier = sc_node_child(directory, name);
    sc_node node = {entry->mode & S_IFMT, .entry = entry, .layer = layer};
    if (earlier && earlier->type == S_IFDIR && node.type == S_IFDIR) {
        earlier->number = job->layers->count;
        earlier->entry = entry;
        return NULL;
    }
    if (sc_starts(name, WHITEOUT) || (earlier && earlier->type != S_IFREG))
        job->directories = (sc_map){0};
    if (sc_starts(name, WHITEOUT)) {
        sc_strings hidden = sc_equal(name, OPAQUE) ? sc_node_names(arena, directory)
                                                   : sc_list_of(arena, name + strlen(WHITEOUT));
        SC_EACH (each, hidden)
            hide(job, directory, *each);
        return NULL;
    }
    if (entry->is_hard_link) {
        const sc_node *same = sc_node_itself(arena, job->layers, entry->target);
        if (!same || same->type == S_IFDIR)
            return sc_format(arena, "has a hard link to a file that is not in the image: %s", entry->target);
        node = *same;
    }
    put(job, directory, name, node);
    return NULL;
}

const char *sc_layers_add(sc_layers *layers, const sc_layer *layer)
{
    layers->root.type = S_IFDIR;
    layers->count++;
    laying job = {layers, layers->arena};
    const char *problem = NULL;
    for (size_t i = 0; i < layer->entries.count && !problem; i++)
        problem = add_entry(&job, layer, layer->entries.at[i]);
    return problem;
}
