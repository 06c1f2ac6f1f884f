#include "sources/archive/store.h"

#include <errno.h>
#include <sys/mman.h>

/* The page cache keeps a large write in large pages, which one byte that is read would map whole. */
enum { WRITE_SIZE = 64 << 10 };

void sc_store_close(void *store)
{
    sc_store *self = store;
    if (self->descriptor >= 0)
        close(self->descriptor);
    self->descriptor = -1;
}

sc_store *sc_store_new(sc_arena *arena)
{
    sc_store *store = SC_CLONE(arena, sc_store, -1);
    sc_defer(arena, sc_store_close, store);
    return store;
}

void sc_store_append(sc_arena *arena, sc_store *store, sc_bytes bytes)
{
    if (store->descriptor < 0 && !store->error) {
        store->descriptor = sc_temporary_file(arena);
        if (store->descriptor < 0 && store->may_use_memory)
            store->descriptor = memfd_create("symcheck-store", MFD_CLOEXEC);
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
    sc_fail_if_exhausted(arena, store->error);
}

uint64_t sc_store_align(sc_store *store, size_t unit)
{
    return store->size += -store->size % unit;
}

const char *sc_store_map(sc_arena *arena, sc_store *store)
{
    if (!store->error && store->size && !store->bytes.data)
        store->error =
            sc_file_read_part(arena, store->descriptor, 0, store->size, SC_MAP_FILE, &store->bytes);
    if (!store->error)
        return NULL;
    return sc_format(arena,
                     "cannot be read through a temporary file (%s); set TMPDIR to a directory with room",
                     sc_error_text(arena, store->error));
}
