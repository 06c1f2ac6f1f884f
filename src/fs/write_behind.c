#include "fs/write_behind.h"

#include "os/file.h"
#include "os/parallel.h"

#include <errno.h>
#include <unistd.h>

/* The page cache keeps a large write in large pages, and one byte read through a mapping then maps them
 * whole. */
enum { BATCH_SIZE = 2 << 20, WRITE_SIZE = 64 << 10 };

typedef struct batch {
    uint8_t *data;
    int descriptor;
    uint64_t offset;
    size_t size;
} batch;

struct sc_write_behind {
    batch filling;
    pthread_t thread;
    bool has_thread;
    /* The thread's own, while there is one. */
    batch leaving;
    int error;
};

static void *write_leaving(void *context)
{
    sc_write_behind *writer = context;
    const batch *full = &writer->leaving;
    writer->error = lseek(full->descriptor, (off_t)full->offset, SEEK_SET) < 0 ? errno : 0;
    for (size_t at = 0; at < full->size && !writer->error; at += WRITE_SIZE)
        writer->error = sc_write_all(full->descriptor, full->data + at, SC_MIN(WRITE_SIZE, full->size - at));
    return NULL;
}

static int wait_for_thread(sc_write_behind *writer)
{
    if (writer->has_thread)
        pthread_join(writer->thread, NULL);
    writer->has_thread = false;
    return writer->error;
}

static int send_batch(sc_write_behind *writer, bool on_thread)
{
    if (wait_for_thread(writer) || !writer->filling.size)
        return writer->error;
    batch empty = {writer->leaving.data};
    writer->leaving = writer->filling;
    writer->filling = empty;
    writer->has_thread = on_thread && sc_start_thread(&writer->thread, write_leaving, writer);
    if (writer->has_thread)
        return 0;
    write_leaving(writer);
    return writer->error;
}

sc_write_behind *sc_write_behind_new(sc_arena *arena)
{
    sc_write_behind *writer = SC_NEW(arena, sc_write_behind);
    *writer = (sc_write_behind){.filling.data = sc_alloc(arena, BATCH_SIZE, 1),
                                .leaving.data = sc_alloc(arena, BATCH_SIZE, 1)};
    return writer;
}

int sc_write_behind_put(sc_write_behind *writer, int descriptor, uint64_t offset, sc_bytes bytes)
{
    batch *now = &writer->filling;
    while (bytes.size) {
        bool fits = offset >= now->offset + now->size && offset < now->offset + BATCH_SIZE;
        int error = now->size && !fits ? send_batch(writer, true) : 0;
        if (error)
            return error;
        if (!now->size)
            *now = (batch){now->data, descriptor, offset};
        size_t at = offset - now->offset, size = SC_MIN(bytes.size, BATCH_SIZE - at);
        /* A gap is padding, or a hole in a sparse file. */
        memset(now->data + now->size, 0, at - now->size);
        memcpy(now->data + at, bytes.data, size);
        now->size = at + size;
        offset += size;
        bytes = sc_from(bytes, size);
    }
    return 0;
}

int sc_write_behind_finish(sc_write_behind *writer)
{
    return send_batch(writer, false);
}
