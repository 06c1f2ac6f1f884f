#include "format/zip.h"

#include "base/limits.h"
#include "base/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <sys/mman.h>

struct sc_zip {
    sc_arena *arena;
    struct archive *archive;
    locale_t utf8;
    uint64_t size, total; /* of the current member, and of all so far */
    const char *problem;
};

static void close_zip(void *resource)
{
    sc_zip *zip = resource;
    archive_read_free(zip->archive);
    if (zip->utf8)
        freelocale(zip->utf8);
}

static void note_problem(sc_zip *zip)
{
    sc_fail_if_exhausted(zip->arena, archive_errno(zip->archive));
    const char *reason = archive_error_string(zip->archive);
    zip->problem =
        sc_format(zip->arena, "it is a truncated or damaged zip file (%s)", reason ? reason : "cut short");
}

sc_zip *sc_zip_open(sc_arena *arena, sc_bytes bytes)
{
    sc_zip *zip = SC_NEW(arena, sc_zip);
    sc_defer(arena, close_zip, zip);
    *zip = (sc_zip){
        .arena = arena, .archive = archive_read_new(), .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    /* By the table of contents at the end, as pip reads it: a stream would pass a file that is cut short. */
    if (!zip->archive || archive_read_support_format_zip_seekable(zip->archive) != ARCHIVE_OK ||
        archive_read_set_callback_data(zip->archive, NULL) != ARCHIVE_OK)
        sc_fail(arena, sc_out_of_memory);
    if (archive_read_open_memory(zip->archive, bytes.data, bytes.size) != ARCHIVE_OK)
        note_problem(zip);
    return zip;
}

bool sc_zip_next(sc_zip *zip, sc_zip_member *member)
{
    if (zip->problem)
        return false;
    /* libarchive gives names in the thread's locale, and in the C locale gives none that is not ASCII. */
    struct archive_entry *entry;
    locale_t earlier = uselocale(zip->utf8);
    int result = archive_read_next_header(zip->archive, &entry);
    const char *name = result == ARCHIVE_OK || result == ARCHIVE_WARN ? archive_entry_pathname(entry) : NULL;
    uselocale(earlier);
    if (!name) {
        if (result != ARCHIVE_EOF)
            note_problem(zip);
        return false;
    }
    zip->size = (uint64_t)archive_entry_size(entry);
    if (zip->size > SC_MAX_WHEEL_UNPACKED || (zip->total += zip->size) > SC_MAX_WHEEL_UNPACKED)
        sc_fail(zip->arena, "a wheel unpacks to more than 16 GiB");
    *member = (sc_zip_member){sc_dup(zip->arena, name), zip->size, archive_entry_filetype(entry) == AE_IFREG};
    return true;
}

const char *sc_zip_problem(const sc_zip *zip)
{
    return zip->problem;
}

static void unmap(void *resource)
{
    const sc_bytes *bytes = resource;
    munmap((void *)bytes->data, bytes->size + 1);
}

/* A size that was only claimed costs nothing in a mapping. */
static uint8_t *map_room(sc_arena *arena, size_t size)
{
    sc_bytes *bytes = SC_NEW(arena, sc_bytes);
    uint8_t *data =
        mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        sc_fail(arena, sc_out_of_memory);
    *bytes = (sc_bytes){data, size};
    sc_defer(arena, unmap, bytes);
    return data;
}

sc_bytes sc_zip_unpack(sc_arena *arena, sc_zip *zip, const char *magic, bool *damaged)
{
    char start[16];
    size_t head = SC_MIN(strlen(magic), sizeof start);
    la_ssize_t got = archive_read_data(zip->archive, start, head);
    *damaged = got < 0;
    if (got != (la_ssize_t)head || zip->size < head || memcmp(start, magic, head) != 0)
        return (sc_bytes){0};

    uint8_t *data = zip->size < SC_MIB ? sc_alloc(arena, zip->size + 1, 1) : map_room(arena, zip->size);
    memcpy(data, start, head);
    /* Asking for a byte too many makes libarchive reach the end, where it compares the checksum. */
    got = archive_read_data(zip->archive, data + head, zip->size - head + 1);
    *damaged = got != (la_ssize_t)(zip->size - head);
    if (got < 0)
        sc_fail_if_exhausted(arena, archive_errno(zip->archive));
    return *damaged ? (sc_bytes){0} : (sc_bytes){data, zip->size};
}
