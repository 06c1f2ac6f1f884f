#include "sources/image/store.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/os/file.h"
#include "core/os/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* The page cache keeps a large write in large pages, and one byte read through a mapping then maps them
 * whole. */
enum { BATCH_SIZE = 2 << 20, WRITE_SIZE = 64 << 10, RELEASE_STEP = 4 << 20 };

typedef struct batch {
    uint8_t *data;
    size_t size;
} batch;

struct sc_store_writer {
    sc_arena *arena;
    sc_store *store;
    batch filling;
    pthread_t thread;
    bool has_thread;
    /* The thread's own while there is one. */
    batch leaving;
    int error;
};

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

static void *write_leaving(void *context)
{
    sc_store_writer *writer = context;
    sc_store *store = writer->store;
    for (size_t at = 0; at < writer->leaving.size && !writer->error; at += WRITE_SIZE) {
        sc_bytes piece = {writer->leaving.data + at, SC_MIN(WRITE_SIZE, writer->leaving.size - at)};
        writer->error = sc_write_all(store->descriptor, piece.data, piece.size);
    }
    return NULL;
}

static void wait_for_thread(void *resource)
{
    sc_store_writer *writer = resource;
    if (writer->has_thread)
        pthread_join(writer->thread, NULL);
    writer->has_thread = false;
    writer->store->error = writer->error;
}

static void send_batch(sc_store_writer *writer, bool on_thread)
{
    sc_store *store = writer->store;
    wait_for_thread(writer);
    if (store->error || !writer->filling.size)
        return;
    if (store->descriptor < 0)
        store->descriptor = store->directory
                                ? open(store->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)
                                : sc_temporary_file(writer->arena);
    writer->error = store->descriptor < 0 ? errno : 0;
    batch empty = {writer->leaving.data};
    writer->leaving = writer->filling;
    writer->filling = empty;
    writer->has_thread = on_thread && sc_start_thread(&writer->thread, write_leaving, writer);
    if (!writer->has_thread) {
        write_leaving(writer);
        store->error = writer->error;
    }
}

sc_store_writer *sc_store_writer_new(sc_arena *arena, sc_store *store)
{
    sc_store_writer *writer = SC_NEW(arena, sc_store_writer);
    *writer = (sc_store_writer){arena, store, .filling.data = sc_alloc(arena, BATCH_SIZE, 1),
                                .leaving.data = sc_alloc(arena, BATCH_SIZE, 1)};
    sc_defer(arena, wait_for_thread, writer);
    return writer;
}

uint8_t *sc_store_extend(sc_store_writer *writer, size_t *size)
{
    if (writer->filling.size == BATCH_SIZE)
        send_batch(writer, true);
    if (writer->store->error)
        return NULL;
    *size = SC_MIN(*size, BATCH_SIZE - writer->filling.size);
    writer->filling.size += *size;
    writer->store->size += *size;
    return writer->filling.data + writer->filling.size - *size;
}

void sc_store_append(sc_store_writer *writer, sc_bytes bytes)
{
    uint8_t *room;
    for (size_t size; (size = bytes.size) && (room = sc_store_extend(writer, &size));
         bytes = sc_from(bytes, size))
        memcpy(room, bytes.data, size);
}

uint64_t sc_store_align(sc_store_writer *writer, size_t unit)
{
    uint8_t *room;
    for (size_t size; (size = -writer->store->size % unit) && (room = sc_store_extend(writer, &size));)
        memset(room, 0, size);
    return writer->store->size;
}

void sc_store_finish(sc_store_writer *writer)
{
    send_batch(writer, false);
}

void sc_store_rewind(sc_store *store, uint64_t offset)
{
    if (lseek(store->descriptor, (off_t)offset, SEEK_SET) >= 0)
        store->size = offset;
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
