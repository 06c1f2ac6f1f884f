#include "sources/image/image.h"

#include "core/os/parallel.h"

typedef struct unpacking {
    sc_blob blob;
    const sc_layer_cache *cache;
    const char *named; /* the digest in its name; may be NULL */
    bool has_named_digest, is_changed;
    sc_layer layer;
    bool is_from_cache;
    const char *problem;
} unpacking;

typedef struct task {
    unpacking *of;
    bool hashes;
} task;

static void read_into(sc_arena *arena, unpacking *self, bool uses_cache)
{
    sc_store *outlines = sc_layer_cache_get(arena, self->cache, uses_cache ? self->named : NULL);
    self->is_from_cache = outlines->bytes.data;
    self->layer = (sc_layer){self->blob.bytes, self->cache->gzip, outlines};
    self->problem = sc_tar_read(arena, &self->layer);
    self->problem = self->problem ? self->problem : sc_store_map(arena, outlines);
    if (!outlines->size)
        sc_store_close(outlines);
    /* A cache that is full must not change the answer. */
    if (outlines->error && outlines->name)
        read_into(arena, self, false);
}

/* In an OCI layout a blob's name is its digest. Elsewhere a name that looks like one may be some other id,
 * and the configuration's digest decides. */
static void verify(sc_arena *arena, unpacking *self)
{
    const sc_blob *blob = &self->blob;
    self->has_named_digest = self->named && sc_has_digest(arena, blob->bytes, self->named, false);
    if (self->has_named_digest || !blob->plain_digest || (self->named && sc_ends(blob->name, self->named)))
        self->is_changed = self->named && !self->has_named_digest;
    else
        self->is_changed = !sc_has_digest(arena, blob->bytes, blob->plain_digest, true);
}

static void do_task(sc_arena *arena, void *tasks, size_t index)
{
    const task *job = (const task *)tasks + index;
    if (job->hashes)
        verify(arena, job->of);
    else
        read_into(arena, job->of, true);
}

static int largest_first(const void *left, const void *right)
{
    const task *a = left, *b = right;
    size_t first = a->of->blob.bytes.size, second = b->of->blob.bytes.size;
    return first != second ? (first < second) - (first > second) : a->hashes - b->hashes;
}

static const char *add_layer(sc_arena *arena, unpacking *self, sc_layers *files)
{
    /* What is wrong with a layer is told as it would be without the cache. */
    if (self->is_from_cache && (self->problem || !self->has_named_digest))
        read_into(arena, self, false);
    if (self->problem || self->is_changed)
        return self->problem ? self->problem : "does not have its digest";
    if (self->has_named_digest)
        sc_layer_cache_put(arena, self->cache, self->layer.outlines);
    return sc_layers_add(files, &self->layer);
}

const char *sc_unpack_layers(sc_arena *arena, const sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files)
{
    unpacking *all = sc_alloc(arena, count, sizeof *all);
    SC_VEC(task) tasks = {0};
    for (size_t i = 0; i < count; i++) {
        if (!blobs[i].bytes.data)
            return sc_format(arena, "the layer %s is missing", blobs[i].name);
        all[i] = (unpacking){blobs[i], cache, sc_digest_in(arena, blobs[i].name)};
        SC_PUSH(arena, tasks, {&all[i], false});
        SC_PUSH(arena, tasks, {&all[i], true});
    }
    SC_SORT(tasks, largest_first);
    sc_parallel(arena, tasks.count, do_task, tasks.at);
    const char *problem = NULL;
    for (unpacking *self = all; self < all + count && !problem; self++) {
        problem = add_layer(arena, self, files);
        problem = problem ? sc_format(arena, "the layer %s %s", self->blob.name, problem) : NULL;
    }
    sc_layer_cache_trim(arena, cache);
    return problem;
}
