#include "sources/archive/compressed.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16 };

struct sc_stream {
    sc_arena *arena;
    sc_stream_input input;
    int64_t offset; /* in the input's bytes */
    char *block;
    struct archive *reader;
    struct archive_entry *entry;
    locale_t utf8;
    bool has_ended;
    const char *problem;
};

static void close_stream(void *resource)
{
    const sc_stream *stream = resource;
    archive_read_free(stream->reader);
    archive_entry_free(stream->entry);
    if (stream->utf8)
        freelocale(stream->utf8);
}

/* libarchive's own readers leak when an allocation fails. */
static la_ssize_t next_block(struct archive *reader, void *context, const void **block)
{
    sc_stream *stream = context;
    const sc_stream_input *input = &stream->input;
    if (input->descriptor < 0) {
        sc_bytes next = input->next ? input->next(input->context) : sc_from(input->bytes, stream->offset);
        stream->offset += (int64_t)next.size;
        *block = next.data;
        return (la_ssize_t)next.size;
    }
    *block = stream->block;
    ssize_t size = read(input->descriptor, stream->block, BLOCK_SIZE);
    while (size < 0 && errno == EINTR)
        size = read(input->descriptor, stream->block, BLOCK_SIZE);
    if (size < 0)
        archive_set_error(reader, errno, "%s", strerror_r(errno, stream->block, BLOCK_SIZE));
    return size;
}

static la_int64_t skip(struct archive *reader, void *context, la_int64_t wanted)
{
    (void)reader;
    const sc_stream_input *input = &((sc_stream *)context)->input;
    return (la_int64_t)input->skip(input->context, (uint64_t)wanted);
}

static la_int64_t seek(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    (void)reader;
    sc_stream *stream = context;
    const int64_t starts[] = {[SEEK_CUR] = stream->offset, [SEEK_END] = (int64_t)stream->input.bytes.size};
    if (stream->input.descriptor >= 0)
        offset = lseek(stream->input.descriptor, offset, whence);
    else if (__builtin_add_overflow(offset, starts[whence], &offset))
        return ARCHIVE_FATAL;
    return offset < 0 ? ARCHIVE_FATAL : (stream->offset = offset);
}

/* libarchive does not always say that an allocation has failed, so errno is cleared before each call. */
static void end(sc_stream *stream, bool is_damaged)
{
    stream->has_ended = true;
    if (!is_damaged)
        return;
    sc_fail_if_exhausted(stream->arena, errno);
    sc_fail_if_exhausted(stream->arena, archive_errno(stream->reader));
    const char *reason = archive_error_string(stream->reader);
    /* libarchive has no option for a window of more than 128 MiB. */
    if (reason && strstr(reason, "Frame requires too much memory"))
        reason = "its zstd window is too large; unpack it first, with `zstd -d --long=31`";
    stream->problem = sc_dup(stream->arena, reason ? reason : "it is cut short");
}

static bool fails_to_support(struct archive *reader, sc_stream_format format)
{
    /* By the table of contents at the end, as pip reads it: a stream would pass a file that is cut short. */
    if (format == SC_ZIP_STREAM)
        return archive_read_support_format_zip_seekable(reader) ||
               archive_read_set_seek_callback(reader, seek);
    if (format == SC_TAR_STREAM)
        return archive_read_support_format_tar(reader) || archive_read_support_format_empty(reader) ||
               archive_read_set_skip_callback(reader, skip);
    return archive_read_support_filter_gzip(reader) || archive_read_support_filter_zstd(reader) ||
           archive_read_support_filter_xz(reader) < ARCHIVE_WARN ||
           archive_read_support_filter_bzip2(reader) < ARCHIVE_WARN ||
           archive_read_support_format_raw(reader) || archive_read_support_format_empty(reader);
}

sc_stream *sc_archive_open(sc_arena *arena, sc_stream_format format, sc_stream_input input)
{
    sc_stream *stream = SC_CLONE(arena, sc_stream, arena, input);
    stream->block = input.descriptor < 0 ? NULL : sc_alloc(arena, BLOCK_SIZE, 1);
    sc_defer(arena, close_stream, stream);
    stream->utf8 = format == SC_TEXT_STREAM ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    /* libarchive goes on where it fails to allocate its own entry, or the place for a callback's data. */
    stream->entry = archive_entry_new();
    struct archive *reader = stream->reader = archive_read_new();
    if (!stream->entry || !reader || archive_read_set_callback_data(reader, stream) ||
        archive_read_set_read_callback(reader, next_block) || fails_to_support(reader, format))
        sc_fail(arena, sc_out_of_memory);
    errno = 0;
    if (archive_read_open1(reader) != ARCHIVE_OK)
        end(stream, true);
    return stream;
}

bool sc_next_member(sc_stream *stream, sc_entry *member)
{
    /* A damaged member does not end a zip file. What has no member at all could not be opened. */
    if (stream->problem && !archive_file_count(stream->reader))
        return false;
    stream->has_ended = false;
    stream->problem = NULL;
    sc_fail_unless_room(stream->arena);
    struct archive_entry *header = stream->entry;
    /* libarchive gives names in the thread's locale, and in the C locale gives none that is not ASCII. */
    locale_t earlier = uselocale(stream->utf8);
    errno = 0;
    int status = archive_read_next_header2(stream->reader, header);
    const char *original = archive_entry_hardlink(header), *link = archive_entry_symlink(header);
    *member = (sc_entry){.path = archive_entry_pathname(header),
                         .target = link ? link : "",
                         .offset = (uint64_t)archive_filter_bytes(stream->reader, 0),
                         .size = (uint64_t)archive_entry_size(header),
                         .user = (uint32_t)archive_entry_uid(header),
                         .group = (uint32_t)archive_entry_gid(header),
                         .mode = (uint16_t)archive_entry_mode(header),
                         .is_hard_link = original,
                         .is_sparse = archive_entry_sparse_count(header)};
    uselocale(earlier);
    member->target = original ? original : member->target;
    if (!member->path || (status != ARCHIVE_OK && status != ARCHIVE_WARN))
        end(stream, status != ARCHIVE_EOF);
    return !stream->has_ended;
}

sc_stream *sc_stream_open(sc_arena *arena, int descriptor, sc_bytes bytes)
{
    sc_stream *stream = sc_archive_open(arena, SC_TEXT_STREAM, (sc_stream_input){descriptor, bytes});
    (void)sc_next_member(stream, &(sc_entry){0});
    return stream;
}

size_t sc_stream_read(sc_stream *stream, void *buffer, size_t size)
{
    size_t filled = 0;
    while (filled < size && !stream->has_ended) {
        sc_fail_if_interrupted(stream->arena);
        errno = 0;
        /* libarchive drops what it has copied when it meets damage, so it is asked for little at a time. */
        la_ssize_t got =
            archive_read_data(stream->reader, (char *)buffer + filled, SC_MIN(size - filled, BLOCK_SIZE));
        if (got > 0)
            filled += (size_t)got;
        else
            end(stream, got < 0);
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
    return sc_buffer_bytes(&text);
}
