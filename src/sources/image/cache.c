#include "sources/image/cache.h"

#include "core/base/limits.h"
#include "core/os/file.h"
#include "core/os/parallel.h"
#include "core/os/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>

/* Raise its number with each change to sc_entry, or to what is kept. */
#define FORMAT "layer 1 of symcheck " SC_VERSION
#define MARKED_SIZE (32 * SC_MIB)

enum { DEFAULT_GIGABYTES = 20 };

typedef struct header {
    uint32_t checksum; /* of all that follows it in the index */
    uint32_t store_checksum;
    uint64_t mark;
    sc_stamp store; /* as it was when it last had that checksum */
    char format[48];
} header;

const char *sc_layer_cache_open(sc_arena *arena, const char *cache_home, const char *home,
                                const char *gigabytes, sc_layer_cache *cache)
{
    char *end = "";
    uint64_t limit = gigabytes && *gigabytes ? strtoull(gigabytes, &end, 10) : DEFAULT_GIGABYTES;
    if (*end || limit > UINT32_MAX)
        return sc_format(arena, "SYMCHECK_CACHE_GB is \"%s\", which is not a whole number of gigabytes",
                         gigabytes);
    cache->limit = limit * 1000 * 1000 * 1000;
    /* The XDG specification has a relative path ignored. */
    if (!cache_home || *cache_home != '/')
        cache_home =
            home && *home == '/' && sc_is_local_directory(home) ? sc_path(arena, home, ".cache") : NULL;
    const char *directory = cache_home && limit ? sc_path(arena, cache_home, "symcheck/layers") : NULL;
    cache->directory = directory && sc_make_directory(arena, directory) == 0 ? directory : NULL;
    return NULL;
}

typedef struct summing {
    const sc_gzip *gzip;
    uint32_t sum;
} summing;

static void add_to_sum(void *context, sc_bytes piece)
{
    summing *job = context;
    job->sum = sc_crc32(job->gzip, job->sum, piece);
}

static uint32_t checksum_of(sc_arena *arena, const sc_layer_cache *cache, sc_bytes mapped)
{
    summing job = {cache->gzip};
    sc_read_through(arena, mapped, add_to_sum, &job);
    return job.sum;
}

/* A layer is known by the digest that its image claims. Its two ends show most copies that went wrong, and
 * are all of a small one. */
static uint64_t mark_of(sc_arena *arena, const sc_layer_cache *cache, sc_bytes layer)
{
    size_t size = SC_MIN(layer.size, MARKED_SIZE);
    return (uint64_t)checksum_of(arena, cache, sc_slice(layer, 0, size)) << 32 |
           checksum_of(arena, cache, sc_from(layer, layer.size - SC_MIN(layer.size - size, size)));
}

static const char *path_of(sc_arena *arena, const sc_layer_cache *cache, const char *digest,
                           const sc_layer *layer, const char *suffix)
{
    return sc_format(arena, "%s/%s-%zu.%s", cache->directory, digest, layer->bytes.size, suffix);
}

typedef struct writing {
    const sc_layer_cache *cache;
    const char *path;
    header start;
    const sc_layer *layer;
} writing;

static void write_index(sc_arena *scratch, void *context)
{
    const writing *job = context;
    size_t size = sizeof(header);
    SC_EACH (entry, job->layer->entries)
        size += (*entry)->length;
    uint8_t *index = sc_alloc(scratch, size, 1), *end = mempcpy(index, &job->start, sizeof(header));
    SC_EACH (entry, job->layer->entries)
        end = mempcpy(end, *entry, (*entry)->length);
    sc_bytes all = {index, size};
    ((header *)index)->checksum = sc_crc32(job->cache->gzip, 0, sc_from(all, sizeof job->start.checksum));
    (void)sc_file_replace(scratch, job->path, all);
}

static bool read_entries(sc_arena *arena, sc_bytes rest, sc_layer *layer)
{
    while (rest.size > sizeof(sc_entry)) {
        const sc_entry *entry = (const sc_entry *)rest.data;
        if (entry->length <= sizeof *entry || entry->length > rest.size || entry->length % alignof(sc_entry))
            return false;
        size_t room = entry->length - sizeof *entry, size = strnlen(entry->path, room);
        bool has_contents =
            S_ISREG(entry->mode) && entry->size && !(entry->traits & (SC_LEFT_OUT | SC_HARD_LINK));
        if (*entry->path != '/' || size + 1 >= room || !memchr(entry->path + size + 1, 0, room - size - 1) ||
            (has_contents &&
             !sc_has(entry->traits & SC_IN_PLACE ? layer->bytes : layer->store, entry->offset, entry->size)))
            return false;
        SC_PUSH(arena, layer->entries, entry);
        rest = sc_from(rest, entry->length);
    }
    return !rest.size;
}

bool sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest, sc_layer *layer)
{
    if (!cache->directory || !digest)
        return false;
    sc_layer found = {.bytes = layer->bytes};
    writing again = {cache, path_of(arena, cache, digest, layer, "index"), .layer = &found};
    sc_bytes index;
    if (sc_file_read(arena, again.path, SC_MAX_FILE_SIZE, SC_MAP_FILE, &index, NULL) != 0 ||
        index.size < sizeof(header))
        return false;
    const header *start = (const header *)index.data;
    sc_stamp now = {0};
    if (memcmp(start->format, FORMAT, sizeof FORMAT) != 0 ||
        start->checksum != sc_crc32(cache->gzip, 0, sc_from(index, sizeof start->checksum)) ||
        start->mark != mark_of(arena, cache, layer->bytes) ||
        (start->store.size && sc_file_read(arena, path_of(arena, cache, digest, layer, "store"),
                                           SC_MAX_LAYER_UNPACKED, SC_MAP_FILE, &found.store, &now) != 0) ||
        !read_entries(arena, sc_from(index, sizeof(header)), &found))
        return false;
    /* Any write moves the stamp. So does a CI system that saves and restores the directory. */
    if (!sc_stamp_equal(now, start->store) || now.changed_ns != start->store.changed_ns) {
        if (now.size != start->store.size || checksum_of(arena, cache, found.store) != start->store_checksum)
            return false;
        again.start = *start;
        again.start.store = now;
        sc_with_scratch(arena, write_index, &again);
    }
    (void)utimensat(AT_FDCWD, again.path, NULL, 0);
    *layer = found;
    return true;
}

void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, const char *digest,
                        const sc_layer *layer, const sc_store *store)
{
    if (!store->directory || store->size > cache->limit)
        return;
    writing job = {
        cache,
        path_of(arena, cache, digest, layer, "index"),
        {.store_checksum = store->checksum, .mark = mark_of(arena, cache, layer->bytes), .format = FORMAT},
        layer};
    if (store->size) {
        const char *path = path_of(arena, cache, digest, layer, "store"),
                   *unnamed = sc_format(arena, "/proc/self/fd/%d", store->descriptor);
        struct stat status;
        (void)unlink(path);
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0 ||
            fstat(store->descriptor, &status) != 0)
            return;
        job.start.store = sc_stamp_of(&status);
    }
    sc_with_scratch(arena, write_index, &job);
}

typedef struct kept_file {
    const char *path;
    uint64_t size, used_ns;
} kept_file;

static int latest_first(const void *left, const void *right)
{
    const kept_file *a = left, *b = right;
    return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

void sc_layer_cache_trim(sc_arena *arena, const sc_layer_cache *cache)
{
    sc_directory entries = {0};
    if (!cache->directory || sc_directory_read(arena, cache->directory, &entries) != 0)
        return;
    SC_VEC(kept_file) files = {0};
    SC_EACH (entry, entries) {
        const char *path = sc_path(arena, cache->directory, entry->name),
                   *index =
                       sc_path(arena, cache->directory, sc_replace(arena, entry->name, ".store", ".index"));
        struct stat own, used;
        if (lstat(path, &own) == 0)
            SC_PUSH(arena, files,
                    {path, (uint64_t)own.st_size,
                     sc_stamp_of(stat(index, &used) == 0 ? &used : &own).written_ns});
    }
    if (files.count)
        qsort(files.at, files.count, sizeof *files.at, latest_first);
    uint64_t total = 0;
    SC_EACH (file, files)
        if ((total += file->size) > cache->limit)
            (void)unlink(file->path);
}
