#include "sources/image/image.h"

#include "core/os/parallel.h"

typedef struct unpacking {
    sc_blob blob;
    const sc_layer_cache *cache;
    const char *named;    /* the digest in its name; may be NULL */
    const char *expected; /* of its bytes; may be NULL */
    const char *found, *found_plain, *problem;
    sc_layer layer;
    bool is_from_cache;
} unpacking;

typedef struct task {
    unpacking *of;
    bool hashes;
} task;

static void read_into(sc_arena *arena, unpacking *self, bool uses_cache, bool hashes_plain)
{
    sc_store *outlines = sc_layer_cache_get(arena, self->cache, uses_cache ? self->named : NULL);
    sc_digester *digester = hashes_plain ? sc_digester_new(arena, self->blob.plain_digest) : NULL;
    self->is_from_cache = outlines->bytes.data;
    self->layer = (sc_layer){self->blob.bytes, self->cache->gzip, outlines};
    self->problem = sc_tar_read(arena, &self->layer, digester);
    self->problem = self->problem ? self->problem : sc_store_map(arena, outlines);
    self->found_plain = digester ? sc_digester_end(arena, digester) : NULL;
    if (!outlines->size)
        sc_store_close(outlines);
    /* A cache that is full must not change the answer. */
    if (outlines->error && outlines->name)
        read_into(arena, self, false, hashes_plain);
}

static void do_task(sc_arena *arena, void *tasks, size_t index)
{
    const task *job = (const task *)tasks + index;
    unpacking *self = job->of;
    if (job->hashes)
        self->found = sc_digest_of(arena, self->blob.bytes, self->expected);
    else
        read_into(arena, self, true, !self->expected && self->blob.plain_digest);
}

static int largest_first(const void *left, const void *right)
{
    const task *a = left, *b = right;
    size_t first = a->of->blob.bytes.size, second = b->of->blob.bytes.size;
    return first != second ? (first < second) - (first > second) : a->hashes - b->hashes;
}

static void verify(sc_arena *arena, unpacking *self)
{
    const sc_blob *blob = &self->blob;
    bool has_digest = self->found && sc_equal(self->found, self->expected);
    /* In an OCI layout a blob's name is its digest. Elsewhere a name that looks like one may be some other
     * id, and the configuration's digest decides. */
    bool may_be_other_id = self->found && !has_digest && blob->plain_digest &&
                           !(self->named && sc_ends(blob->name, self->named));
    /* What is wrong with a layer is told as it would be without the cache. */
    if (may_be_other_id || (self->is_from_cache && (self->problem || !has_digest)))
        read_into(arena, self, false, may_be_other_id);
    if (!self->problem && has_digest)
        sc_layer_cache_put(arena, self->cache, self->layer.outlines);
    else if (!self->problem &&
             (self->found_plain ? !sc_equal(self->found_plain, blob->plain_digest) : self->found != NULL))
        self->problem = "does not have its digest";
}

const char *sc_unpack_layers(sc_arena *arena, const sc_blob *blobs, size_t count, const sc_layer_cache *cache,
                             sc_layers *files)
{
    unpacking *all = sc_alloc(arena, count, sizeof *all);
    SC_VEC(task) tasks = {0};
    for (size_t i = 0; i < count; i++) {
        unpacking *self = &all[i];
        *self = (unpacking){blobs[i], cache, sc_digest_in(arena, blobs[i].name)};
        self->expected =
            self->named || sc_is_compressed(blobs[i].bytes) ? self->named : blobs[i].plain_digest;
        if (!blobs[i].bytes.data)
            return sc_format(arena, "the layer %s is missing", blobs[i].name);
        SC_PUSH(arena, tasks, {self, false});
        if (self->expected)
            SC_PUSH(arena, tasks, {self, true});
    }
    SC_SORT(tasks, largest_first);
    sc_parallel(arena, tasks.count, do_task, tasks.at);
    const char *problem = NULL;
    for (unpacking *self = all; self < all + count && !problem; self++) {
        verify(arena, self);
        problem = self->problem ? self->problem : sc_layers_add(files, &self->layer);
        problem = problem ? sc_format(arena, "the layer %s %s", self->blob.name, problem) : NULL;
    }
    sc_layer_cache_trim(arena, cache);
    return problem;
}
