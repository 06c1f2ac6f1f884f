#include "sources/image/image.h"

#include "core/os/parallel.h"
#include "sources/archive/compressed.h"

#include <stdlib.h>

typedef struct unpacking {
    sc_blob *blob;
    const sc_layer_cache *cache;
    sc_bytes bytes;
    const char *named;    /* the digest in its name; may be NULL */
    const char *expected; /* of its bytes; may be NULL */
    const char *found, *found_plain, *problem;
    bool is_from_cache;
} unpacking;

typedef struct task {
    unpacking *of;
    bool hashes;
} task;

static void read_into(sc_arena *arena, unpacking *self, bool uses_cache, bool hashes_plain)
{
    sc_layer *layer = &self->blob->layer;
    *layer = (sc_layer){.bytes = layer->bytes, .gzip = self->cache->gzip};
    layer->outline_store =
        uses_cache ? sc_layer_cache_get(arena, self->cache, self->named, &layer->outlines) : NULL;
    self->is_from_cache = layer->outline_store;
    sc_tar_job job = {layer, sc_store_new(arena, NULL), layer->gzip,
                      hashes_plain ? sc_digester_new(arena, self->blob->plain_digest) : NULL};
    if (!self->is_from_cache)
        layer->outline_store = job.new_outlines =
            sc_store_new(arena, uses_cache ? self->cache->directory : NULL);
    self->problem = sc_tar_read(arena, &job);
    self->found_plain = job.digester ? sc_digester_end(arena, job.digester) : NULL;
    self->problem = self->problem ? self->problem : sc_store_map(arena, job.store, &layer->store);
    sc_store_close(job.store);
    /* A cache that is full, or cannot be written, must not change the answer. */
    if (layer->outline_store->error && uses_cache)
        read_into(arena, self, false, hashes_plain);
    else if (job.new_outlines && !self->problem)
        self->problem = sc_store_map(arena, job.new_outlines, &layer->outlines);
}

static void do_task(sc_arena *arena, void *tasks, size_t index)
{
    const task *job = (const task *)tasks + index;
    unpacking *self = job->of;
    if (job->hashes)
        self->found = sc_digest_of(arena, self->bytes, self->expected);
    else
        read_into(arena, self, self->named, !self->expected && self->blob->plain_digest);
}

static int largest_first(const void *left, const void *right)
{
    const task *a = left, *b = right;
    size_t first = a->of->bytes.size, second = b->of->bytes.size;
    return first != second ? (first < second) - (first > second) : a->hashes - b->hashes;
}

static void verify(sc_arena *arena, unpacking *self)
{
    const sc_blob *blob = self->blob;
    bool has_digest = self->found && sc_equal(self->found, self->expected);
    /* In an OCI layout a blob's name is its digest. Elsewhere a name that looks like one may be some other
     * id, and the configuration's digest decides. */
    bool may_be_other_id = self->found && !has_digest && blob->plain_digest &&
                           !(self->named && sc_ends(blob->name, self->named));
    /* What is wrong with a layer is told as it would be without the cache. */
    if (may_be_other_id || (self->is_from_cache && (self->problem || !has_digest)))
        read_into(arena, self, false, may_be_other_id);
    if (!self->problem && has_digest)
        sc_layer_cache_put(arena, self->cache, self->found, blob->layer.outlines, blob->layer.outline_store);
    else if (!self->problem &&
             (self->found_plain ? !sc_equal(self->found_plain, blob->plain_digest) : self->found != NULL))
        self->problem = "does not have its digest";
}

const char *sc_unpack_layers(sc_arena *arena, sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files)
{
    unpacking *all = sc_alloc(arena, count, sizeof *all);
    SC_VEC(task) tasks = {0};
    for (size_t i = 0; i < count; i++) {
        sc_blob *blob = &blobs[i];
        unpacking *self = &all[i];
        *self = (unpacking){blob, cache, blob->layer.bytes, sc_digest_in(arena, blob->name)};
        self->expected = self->named || sc_is_compressed(self->bytes) ? self->named : blob->plain_digest;
        if (!self->bytes.data)
            return sc_format(arena, "the layer %s is missing", blob->name);
        SC_PUSH(arena, tasks, {self, false});
        if (self->expected)
            SC_PUSH(arena, tasks, {self, true});
    }
    if (tasks.count)
        qsort(tasks.at, tasks.count, sizeof *tasks.at, largest_first);
    sc_parallel(arena, tasks.count, do_task, tasks.at);
    const char *problem = NULL;
    for (unpacking *self = all; self < all + count && !problem; self++) {
        verify(arena, self);
        problem = self->problem ? self->problem : sc_layers_add(files, &self->blob->layer);
        problem = problem ? sc_format(arena, "the layer %s %s", self->blob->name, problem) : NULL;
    }
    sc_layer_cache_trim(arena, cache);
    return problem;
}
