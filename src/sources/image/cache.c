#include "sources/image/image.h"

#include "core/format/device_code.h"
#include "core/os/scratch.h"

#include <fcntl.h>
#include <stdlib.h>

/* Raise its number with each change to what an outline holds. */
#define FORMAT "outlines 1 of symcheck " SC_VERSION

enum { DEFAULT_GIGABYTES = 20 };

const char *sc_layer_cache_open(sc_arena *arena, const sc_image_options *options, sc_layer_cache *cache)
{
    const char *gigabytes = options->cache_gigabytes, *home = options->home,
               *cache_home = options->cache_home;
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

/* It ends the file. An outline holds structures as they are, so their sizes count too. */
static uint32_t checksum_of(sc_arena *arena, const sc_layer_cache *cache, sc_bytes outlines)
{
    const char *format =
        sc_format(arena, FORMAT " %zu %zu %zu", sizeof(sc_inflater), sizeof(sc_bundle), sizeof(sc_image));
    sc_cursor cursor = {outlines};
    uint32_t sum = 0;
    for (sc_bytes piece = sc_text_bytes(format); piece.size; piece = sc_next_piece(arena, &cursor))
        sum = sc_crc32(cache->gzip, sum, piece);
    return sum;
}

static bool is_sound(sc_arena *arena, const sc_layer_cache *cache, sc_store *store)
{
    struct stat status;
    uint32_t sum;
    if (fstat(store->descriptor, &status) != 0 || status.st_size <= (off_t)sizeof sum)
        return false;
    store->size = (uint64_t)status.st_size - sizeof sum;
    return pread(store->descriptor, &sum, sizeof sum, (off_t)store->size) == sizeof sum &&
           !sc_store_map(arena, store) && sum == checksum_of(arena, cache, store->bytes);
}

sc_store *sc_layer_cache_get(sc_arena *arena, const sc_layer_cache *cache, const char *digest)
{
    sc_store *store = sc_store_new(arena);
    if (!cache->directory || !digest)
        return store;
    const char *path = sc_format(arena, "%s/%s.outlines", cache->directory, digest);
    store->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (store->descriptor >= 0 && is_sound(arena, cache, store)) {
        (void)futimens(store->descriptor, NULL);
        return store;
    }
    sc_store_close(store);
    int draft = open(cache->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    *store = (sc_store){draft, .name = draft < 0 ? NULL : path};
    return store;
}

void sc_layer_cache_put(sc_arena *arena, const sc_layer_cache *cache, sc_store *outlines)
{
    if (!outlines->name || !outlines->size || outlines->size > cache->limit)
        return;
    uint32_t sum = checksum_of(arena, cache, outlines->bytes);
    const char *draft = sc_format(arena, "/proc/self/fd/%d", outlines->descriptor);
    (void)unlink(outlines->name);
    sc_store_append(arena, outlines, (sc_bytes){(const uint8_t *)&sum, sizeof sum});
    if (!outlines->error)
        (void)!linkat(AT_FDCWD, draft, AT_FDCWD, outlines->name, AT_SYMLINK_FOLLOW);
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
    SC_SORT(files, latest_first);
    uint64_t total = 0;
    SC_EACH (file, files)
        if ((total += file->size) > cache->limit)
            (void)unlink(file->path);
}
