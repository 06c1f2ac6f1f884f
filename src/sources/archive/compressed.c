#include "sources/archive/compressed.h"

#include "core/base/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16 };

struct sc_stream {
    sc_arena *arena;
    struct archive *reader;
    struct archive_entry *entry;
    int descriptor;
    sc_bytes bytes;
    char *block;
    bool has_ended;
    const char *problem;
};

static void close_stream(void *resource)
{
    const sc_stream *stream = resource;
    archive_read_free(stream->reader);
    archive_entry_free(stream->entry);
}

static la_ssize_t next_block(struct archive *reader, void *context, const void **block)
{
    sc_stream *stream = context;
    if (stream->descriptor < 0) {
        sc_bytes all = stream->bytes;
        stream->bytes.size = 0;
        *block = all.data;
        return (la_ssize_t)all.size;
    }
    *block = stream->block;
    ssize_t size = read(stream->descriptor, stream->block, BLOCK_SIZE);
    while (size < 0 && errno == EINTR)
        size = read(stream->descriptor, stream->block, BLOCK_SIZE);
    if (size < 0)
        archive_set_error(reader, errno, "%s", strerror_r(errno, stream->block, BLOCK_SIZE));
    return size;
}

static void end(sc_stream *stream, la_ssize_t status)
{
    stream->has_ended = true;
    if (status >= ARCHIVE_OK)
        return;
    /* libarchive's filters do not all say that an allocation has failed. */
    sc_fail_if_exhausted(stream->arena, errno);
    sc_fail_if_exhausted(stream->arena, archive_errno(stream->reader));
    const char *reason = archive_error_string(stream->reader);
    /* libarchive has no option for a window of more than 128 MiB. */
    if (reason && strstr(reason, "Frame requires too much memory"))
        reason = "its zstd window is too large; unpack it first, with `zstd -d --long=31`";
    stream->problem = sc_dup(stream->arena, reason ? reason : "it is cut short");
}

sc_stream *sc_stream_open(sc_arena *arena, int descriptor, sc_bytes bytes)
{
    sc_stream *stream = SC_NEW(arena, sc_stream);
    *stream = (sc_stream){arena, .descriptor = descriptor, .bytes = bytes,
                          .block = descriptor < 0 ? NULL : sc_alloc(arena, BLOCK_SIZE, 1)};
    sc_defer(arena, close_stream, stream);
    /* libarchive goes on where it fails to allocate its own entry, or the place for a callback's data. */
    stream->entry = archive_entry_new();
    struct archive *reader = stream->reader = archive_read_new();
    if (!stream->entry || !reader || archive_read_support_filter_gzip(reader) ||
        archive_read_support_filter_zstd(reader) || archive_read_support_filter_xz(reader) < ARCHIVE_WARN ||
        archive_read_support_filter_bzip2(reader) < ARCHIVE_WARN || archive_read_support_format_raw(reader) ||
        archive_read_support_format_empty(reader) || archive_read_set_callback_data(reader, stream))
        sc_fail(arena, sc_out_of_memory);

    errno = 0;
    int status = archive_read_open(reader, stream, NULL, next_block, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header2(reader, stream->entry);
    if (status != ARCHIVE_OK)
        end(stream, status);
    return stream;
}

size_t sc_stream_read(sc_stream *stream, char *buffer, size_t size)
{
    size_t filled = 0;
    while (filled < size && !stream->has_ended) {
        sc_fail_if_interrupted(stream->arena);
        errno = 0;
        /* libarchive drops what it has copied when it meets damage, so it is asked for little at a time. */
        la_ssize_t got =
            archive_read_data(stream->reader, buffer + filled, SC_MIN(size - filled, BLOCK_SIZE));
        if (got > 0)
            filled += (size_t)got;
        else
            end(stream, got);
    }
    return filled;
}

const char *sc_stream_problem(const sc_stream *stream)
{
    return stream->problem;
}

size_t sc_stream_position(const sc_stream *stream)
{
    return stream->has_ended ? 0 : (size_t)archive_filter_bytes(stream->reader, -1);
}

bool sc_is_compressed(sc_bytes bytes)
{
    /* pzstd starts with a frame that a reader skips. */
    const uint64_t skippable_frame = 0x184d2a5;
    return sc_begins(bytes, "\x1f\x8b") || sc_begins(bytes, "\x28\xb5\x2f\xfd") ||
           sc_uint(bytes, 0, 4) >> 4 == skippable_frame || sc_begins(bytes, "\3757zXZ") ||
           (sc_begins(bytes, "BZh") && sc_begins(sc_from(bytes, 4), "1AY&SY"));
}

bool sc_may_be_tar(sc_bytes start)
{
    enum { TAR_MAGIC_OFFSET = 257 };
    return sc_begins(sc_from(start, TAR_MAGIC_OFFSET), "ustar") || sc_is_compressed(start);
}

sc_bytes sc_decompress(sc_arena *arena, sc_bytes bytes, size_t enough)
{
    if (!sc_is_compressed(bytes))
        return bytes;
    sc_stream *stream = sc_stream_open(arena, -1, bytes);
    sc_buffer text = {.arena = arena};
    char *block = sc_alloc(arena, BLOCK_SIZE, 1);
    while (text.size < enough && !stream->has_ended)
        sc_append(&text, block, sc_stream_read(stream, block, BLOCK_SIZE));
    return (sc_bytes){(const uint8_t *)sc_buffer_text(&text), text.size};
}
