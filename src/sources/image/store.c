#include "sources/image/store.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* The page cache keeps a large write in large pages, and one byte read through a mapping then maps them
 * whole. */
enum { WRITE_SIZE = 64 << 10, RELEASE_STEP = 4 << 20 };

void sc_store_close(sc_store *store)
{
    if (store->descriptor >= 0)
        close(store->descriptor);
    store->descriptor = -1;
}

static void close_store(void *store)
{
    sc_store_close(store);
}

sc_store *sc_store_new(sc_arena *arena, const char *directory)
{
    sc_store *store = sc_copy(arena, &(sc_store){directory, -1}, sizeof *store);
    sc_defer(arena, close_store, store);
    return store;
}

void sc_store_append(sc_arena *arena, sc_store *store, sc_bytes bytes)
{
    if (store->descriptor < 0 && !store->error) {
        store->descriptor = store->directory
                                ? open(store->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)
                                : sc_temporary_file(arena);
        store->error = store->descriptor < 0 ? errno : 0;
    }
    while (bytes.size && !store->error) {
        ssize_t wrote =
            pwrite(store->descriptor, bytes.data, SC_MIN(bytes.size, WRITE_SIZE), (off_t)store->size);
        if (wrote < 0) {
            store->error = errno == EINTR ? 0 : errno;
            continue;
        }
        store->size += (size_t)wrote;
        bytes = sc_from(bytes, (size_t)wrote);
    }
}

uint64_t sc_store_align(sc_store *store, size_t unit)
{
    return store->size += -store->size % unit;
}

const char *sc_store_map(sc_arena *arena, sc_store *store, sc_bytes *bytes)
{
    if (!store->error && store->size)
        store->error = sc_file_read_part(arena, store->descriptor, 0, store->size, SC_MAP_FILE, bytes);
    sc_fail_if_exhausted(arena, store->error);
    return store->error
               ? sc_format(
                     arena,
                     "cannot be read through a temporary file (%s); set TMPDIR to a directory with room",
                     sc_error_text(arena, store->error))
               : NULL;
}

void sc_release_pages(sc_bytes whole, size_t *released, size_t position)
{
    /* A small file was copied and not mapped, and would become zeros. */
    if (whole.size <= SC_MIB || (position < *released + RELEASE_STEP && position < whole.size))
        return;
    /* With a page, the kernel maps those around it, and so some that were let go before. */
    size_t start = *released - SC_MIN(*released, RELEASE_STEP);
    uintptr_t page = (uintptr_t)getpagesize(), from = ((uintptr_t)whole.data + start) / page * page;
    (void)madvise((void *)from, (uintptr_t)whole.data + position - from, MADV_DONTNEED);
    *released = position;
}

void sc_read_through(sc_arena *arena, sc_bytes whole, void (*take)(void *, sc_bytes), void *context)
{
    for (size_t at = 0, released = 0; at < whole.size;) {
        sc_fail_if_interrupted(arena);
        sc_bytes piece = sc_slice(whole, at, SC_MIN(SC_MIB, whole.size - at));
        take(context, piece);
        at += piece.size;
        sc_release_pages(whole, &released, at);
    }
}
