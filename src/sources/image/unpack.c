#include "sources/image/unpack.h"

#include "core/os/parallel.h"
#include "sources/archive/compressed.h"
#include "sources/image/tar.h"

#include <stdlib.h>

typedef struct unpacking {
    sc_blob *blob;
    const sc_layer_cache *cache;
    sc_bytes bytes;
    const char *named;    /* the digest in its name; may be NULL */
    const char *expected; /* of its bytes; may be NULL */
    const char *found, *found_plain, *problem;
    sc_store *store; /* NULL if it came from the cache */
} unpacking;

typedef struct task {
    unpacking *of;
    bool hashes;
} task;

static void read_into(sc_arena *arena, unpacking *self, const char *directory, bool hashes_plain)
{
    sc_layer *layer = &self->blob->layer;
    *layer = (sc_layer){.bytes = layer->bytes};
    self->store = sc_store_new(arena, directory);
    sc_digester *digester = hashes_plain ? sc_digester_new(arena, self->blob->plain_digest) : NULL;
    self->problem = sc_tar_read(arena, &(sc_tar_job){layer, self->store, self->cache->gzip, digester});
    self->found_plain = digester ? sc_digester_end(arena, digester) : NULL;
    /* A cache that is full, or cannot be written, must not change the answer. */
    if (self->store->error && directory) {
        sc_store_close(self->store);
        read_into(arena, self, NULL, hashes_plain);
    } else if (!self->problem) {
        self->problem = sc_store_map(arena, self->store, &layer->store);
    }
}

static void do_task(sc_arena *arena, void *tasks, size_t index)
{
    const task *job = (const task *)tasks + index;
    unpacking *self = job->of;
    if (job->hashes)
        self->found = sc_digest_of(arena, self->bytes, self->expected);
    else
        read_into(arena, self, self->cache->directory, !self->expected && self->blob->plain_digest);
}

static int largest_first(const void *left, const void *right)
{
    const task *a = left, *b = right;
    size_t first = a->of->bytes.size, second = b->of->bytes.size;
    return first != second ? (first < second) - (first > second) : a->hashes - b->hashes;
}

/* In an OCI layout a blob's name is its digest. Elsewhere a name that looks like one may be some other id,
 * and the configuration's digest decides. */
static bool is_named_by_digest(const unpacking *self)
{
    return self->named && sc_ends(self->blob->name, self->named);
}

/* The digest that it has proved to have, or NULL. */
static const char *verify(sc_arena *arena, unpacking *self)
{
    const sc_blob *blob = self->blob;
    if (self->found && sc_equal(self->found, self->expected))
        return self->found;
    if (self->found && !is_named_by_digest(self) && blob->plain_digest)
        read_into(arena, self, self->cache->directory, true);
    if (self->found_plain && sc_equal(self->found_plain, blob->plain_digest))
        return self->found_plain;
    if (!self->problem && (self->found || self->found_plain))
        self->problem = "does not have its digest";
    return NULL;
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
        if (sc_layer_cache_get(arena, cache, self->named, &blob->layer) ||
            (!is_named_by_digest(self) && sc_layer_cache_get(arena, cache, blob->plain_digest, &blob->layer)))
            continue;
        SC_PUSH(arena, tasks, {self, false});
        if (self->expected)
            SC_PUSH(arena, tasks, {self, true});
    }
    if (tasks.count)
        qsort(tasks.at, tasks.count, sizeof *tasks.at, largest_first);
    sc_parallel(arena, tasks.count, do_task, tasks.at);
    const char *problem = NULL;
    for (unpacking *self = all; self < all + count && !problem; self++) {
        const char *digest = self->store && !self->problem ? verify(arena, self) : NULL;
        if (digest && !self->problem)
            sc_layer_cache_put(arena, cache, digest, &self->blob->layer, self->store);
        problem = self->problem ? self->problem : sc_layers_add(files, &self->blob->layer);
        problem = problem ? sc_format(arena, "the layer %s %s", self->blob->name, problem) : NULL;
        /* Its mapping stays. */
        if (self->store)
            sc_store_close(self->store);
    }
    sc_layer_cache_trim(arena, cache);
    return problem;
}
