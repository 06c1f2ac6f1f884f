#include "sources/archive/zip.h"

#include "core/base/text.h"
#include "core/os/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 16 };

struct sc_zip {
    sc_arena *arena;
    struct archive *archive;
    struct archive_entry *entry;
    int descriptor; /* or -1, for the bytes */
    sc_bytes bytes;
    uint8_t *block;
    int64_t offset, end;
    locale_t utf8;
    uint64_t size, position; /* of the current member */
    bool is_damaged;         /* the current member */
    const char *problem;
};

void sc_zip_close(sc_zip *zip)
{
    archive_read_free(zip->archive);
    archive_entry_free(zip->entry);
    if (zip->utf8)
        freelocale(zip->utf8);
    if (zip->descriptor >= 0)
        close(zip->descriptor);
    *zip = (sc_zip){.descriptor = -1};
}

static void close_zip(void *resource)
{
    sc_zip_close(resource);
}

/* libarchive does not always say that an allocation has failed, so errno is cleared before each call. */
static void fail_if_exhausted(const sc_zip *zip)
{
    sc_fail_if_exhausted(zip->arena, errno);
    sc_fail_if_exhausted(zip->arena, archive_errno(zip->archive));
}

static void note_problem(sc_zip *zip)
{
    fail_if_exhausted(zip);
    const char *reason = archive_error_string(zip->archive);
    zip->problem =
        sc_format(zip->arena, "it is a truncated or damaged zip file (%s)", reason ? reason : "cut short");
}

/* libarchive's own readers leak when an allocation fails. */
static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    sc_zip *zip = context;
    sc_bytes rest = sc_from(zip->bytes, (uint64_t)zip->offset);
    *block = zip->block ? zip->block : rest.data;
    la_ssize_t got =
        zip->block ? pread(zip->descriptor, zip->block, BLOCK_SIZE, zip->offset) : (la_ssize_t)rest.size;
    zip->offset += got > 0 ? got : 0;
    return got;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    sc_zip *zip = context;
    int64_t start = whence == SEEK_CUR ? zip->offset : 0;
    if (__builtin_add_overflow(offset, whence == SEEK_END ? zip->end : start, &offset) || offset < 0)
        return ARCHIVE_FATAL;
    return zip->offset = offset;
}

sc_zip *sc_zip_open(sc_arena *arena, const char *path, sc_bytes bytes)
{
    sc_zip *zip = SC_NEW(arena, sc_zip);
    zip->descriptor = -1;
    sc_defer(arena, close_zip, zip);
    *zip = (sc_zip){.arena = arena,
                    .descriptor = -1,
                    .bytes = bytes,
                    .archive = archive_read_new(),
                    .entry = archive_entry_new(),
                    .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    /* By the table of contents at the end, as pip reads it: a stream would pass a file that is cut short. */
    if (!zip->archive || !zip->entry ||
        archive_read_support_format_zip_seekable(zip->archive) != ARCHIVE_OK ||
        archive_read_set_callback_data(zip->archive, zip) != ARCHIVE_OK ||
        archive_read_set_read_callback(zip->archive, read_block) != ARCHIVE_OK ||
        archive_read_set_seek_callback(zip->archive, seek) != ARCHIVE_OK)
        sc_fail(arena, sc_out_of_memory);
    if (path && (zip->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0) {
        sc_fail_if_exhausted(arena, errno);
        sc_fail(arena, sc_file_changed);
    }
    zip->block = path ? sc_alloc(arena, BLOCK_SIZE, 1) : NULL;
    zip->end = path ? lseek(zip->descriptor, 0, SEEK_END) : (int64_t)bytes.size;
    errno = 0;
    if (archive_read_open1(zip->archive) != ARCHIVE_OK)
        note_problem(zip);
    return zip;
}

bool sc_zip_next(sc_zip *zip, sc_zip_member *member)
{
    if (zip->problem)
        return false;
    sc_fail_unless_room(zip->arena);
    /* libarchive gives names in the thread's locale, and in the C locale gives none that is not ASCII. */
    struct archive_entry *entry = zip->entry;
    locale_t earlier = uselocale(zip->utf8);
    errno = 0;
    int result = archive_read_next_header2(zip->archive, entry);
    const char *name = result == ARCHIVE_OK || result == ARCHIVE_WARN ? archive_entry_pathname(entry) : NULL;
    uselocale(earlier);
    if (!name) {
        if (result != ARCHIVE_EOF)
            note_problem(zip);
        return false;
    }
    zip->size = (uint64_t)archive_entry_size(entry);
    zip->position = 0;
    zip->is_damaged = false;
    *member = (sc_zip_member){sc_dup(zip->arena, name), zip->size, archive_entry_filetype(entry) == AE_IFREG};
    return true;
}

const char *sc_zip_problem(const sc_zip *zip)
{
    return zip->problem;
}

size_t sc_zip_read(sc_zip *zip, void *buffer, size_t size)
{
    sc_fail_if_interrupted(zip->arena);
    errno = 0;
    la_ssize_t got = zip->is_damaged ? 0 : archive_read_data(zip->archive, buffer, size);
    if (got < 0) {
        fail_if_exhausted(zip);
        zip->is_damaged = true;
        return 0;
    }
    zip->position += (size_t)got;
    return (size_t)got;
}

bool sc_zip_is_whole(sc_zip *zip)
{
    /* Asking for a byte too many makes libarchive reach the end, where it compares the checksum. */
    char extra;
    return !sc_zip_read(zip, &extra, 1) && !zip->is_damaged && zip->position == zip->size;
}
