#include "format/compressed.h"

#include "base/text.h"

#include <archive.h>
#include <archive_entry.h>

static void close_reader(void *reader)
{
    archive_read_free(reader);
}

static void free_entry(void *entry)
{
    archive_entry_free(entry);
}

sc_bytes sc_decompress(sc_arena *arena, sc_bytes bytes, size_t enough)
{
    if (!sc_begins(bytes, "\x1f\x8b") && !sc_begins(bytes, "\x28\xb5\x2f\xfd") &&
        !sc_begins(sc_from(bytes, 1), "7zXZ") && !sc_begins(bytes, "BZh"))
        return bytes;
    /* The reader's own entry is not there if its allocation failed, and libarchive does not look. */
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        sc_fail(arena, sc_out_of_memory);
    sc_defer(arena, free_entry, entry);
    struct archive *reader = archive_read_new();
    if (!reader)
        sc_fail(arena, sc_out_of_memory);
    sc_defer(arena, close_reader, reader);
    /* Opening would allocate the place for its data, and go on if that failed. */
    if (archive_read_support_filter_gzip(reader) || archive_read_support_filter_zstd(reader) ||
        archive_read_support_filter_xz(reader) || archive_read_support_filter_bzip2(reader) ||
        archive_read_support_format_raw(reader) || archive_read_set_callback_data(reader, NULL))
        sc_fail(arena, sc_out_of_memory);

    if (archive_read_open_memory(reader, bytes.data, bytes.size) != ARCHIVE_OK ||
        archive_read_next_header2(reader, entry) != ARCHIVE_OK) {
        sc_fail_if_exhausted(arena, archive_errno(reader));
        return bytes;
    }

    sc_buffer text = {.arena = arena};
    const void *block;
    size_t size;
    la_int64_t offset;
    while (text.size < enough && archive_read_data_block(reader, &block, &size, &offset) == ARCHIVE_OK)
        sc_append(&text, block, size);
    return (sc_bytes){(const uint8_t *)sc_buffer_text(&text), text.size};
}
