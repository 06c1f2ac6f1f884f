#include "sources/image/image.h"

#include "core/format/device_code.h"
#include "core/os/file.h"
#include "core/os/scratch.h"

#include <fcntl.h>
#include <stdlib.h>

/* Raise its number with each change to what an outline holds. */
#define FORMAT "outlines 1 of symcheck " SC_VERSION

enum { DEFAULT_GIGABYTES = 20 };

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
    const char *directory =
        cache_home && limit && cache->gzip ? sc_path(arena, cache_home, "symcheck/layers") : NULL;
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

/* It ends the file. An outline holds structures as they are, so their sizes count too. */
static uint32_t checksum_of(sc_arena *arena, const sc_layer_cache *cache, sc_bytes outlines)
{
    const char *format =
        sc_format(arena, FORMAT " %zu %zu %zu", sizeof(sc_inflater), sizeof(sc_bundle), sizeof(sc_image));
    summing job = {cache->gzip};
    add_to_sum(&job, (sc_bytes){(const uint8_t *)format, strlen(format)});
    sc_read_through(arena, outlines, add_to_sum, &job);
    return job.sum;
}

static const char *path_of(sc_arena *arena, const sc_layer_cache *cache, const char *digest)
{
    return sc_format(arena, "%s/%s.outlines", cache->directory, digest);
}

sc_store *sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest,
                             sc_bytes *outlines)
{
    if (!cache->directory || !digest)
        return NULL;
    sc_store *store = sc_store_new(arena, NULL);
    store->descriptor = open(path_of(arena, cache, digest), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    uint32_t sum;
    if (store->descriptor < 0 || fstat(store->descriptor, &status) != 0 ||
        status.st_size <= (off_t)sizeof sum)
        return NULL;
    store->size = (uint64_t)status.st_size - sizeof sum;
    sc_bytes found;
    if (pread(store->descriptor, &sum, sizeof sum, (off_t)store->size) != sizeof sum ||
        sc_store_map(arena, store, &found) || sum != checksum_of(arena, cache, found))
        return NULL;
    (void)futimens(store->descriptor, NULL);
    *outlines = found;
    return store;
}

void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, const char *digest, sc_bytes outlines,
                        sc_store *store)
{
    if (!store->directory || !store->size || store->size > cache->limit)
        return;
    uint32_t sum = checksum_of(arena, cache, outlines);
    const char *path = path_of(arena, cache, digest);
    (void)unlink(path);
    sc_store_append(arena, store, (sc_bytes){(const uint8_t *)&sum, sizeof sum});
    if (!store->error)
        (void)!linkat(AT_FDCWD, sc_format(arena, "/proc/self/fd/%d", store->descriptor), AT_FDCWD, path,
                      AT_SYMLINK_FOLLOW);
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
        const char *path = sc_path(arena, cache->directory, entry->name);
        struct stat status;
        /* Release 0.2 kept whole files here, private ones too. */
        if (sc_ends(path, ".store") || sc_ends(path, ".index"))
            (void)unlink(path);
        else if (lstat(path, &status) == 0)
            SC_PUSH(arena, files, {path, (uint64_t)status.st_size, sc_stamp_of(&status).written_ns});
    }
    if (files.count)
        qsort(files.at, files.count, sizeof *files.at, latest_first);
    uint64_t total = 0;
    SC_EACH (file, files)
        if ((total += file->size) > cache->limit)
            (void)unlink(file->path);
}
