/* The layout is that of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3. */
#include "format/zip.h"

#include "base/limits.h"
#include "base/text.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    END_SIZE = 22,
    LONGEST_COMMENT = 65535,
    LOCATOR_SIZE = 20,
    CENTRAL_SIZE = 46,
    LOCAL_SIZE = 30,
    ENCRYPTED = 1,
    STORED = 0,
    STEP = 1 << 30
};

static sc_bytes central_directory(sc_bytes bytes)
{
    for (size_t back = END_SIZE; back <= SC_MIN(bytes.size, END_SIZE + LONGEST_COMMENT); back++) {
        sc_bytes end = sc_from(bytes, bytes.size - back),
                 locator = sc_from(bytes, bytes.size - back - LOCATOR_SIZE);
        if (!sc_begins(end, "PK\5\6"))
            continue;
        sc_bytes wide = sc_begins(locator, "PK\6\7") ? sc_from(bytes, sc_uint(locator, 8, 8)) : (sc_bytes){0};
        return wide.data ? sc_slice(bytes, sc_uint(wide, 48, 8), sc_uint(wide, 40, 8))
                         : sc_slice(bytes, sc_uint(end, 16, 4), sc_uint(end, 12, 4));
    }
    return (sc_bytes){0};
}

/* A field of all ones stands for the next number in the ZIP64 record. */
static void widen(sc_bytes extra, uint64_t fields[3])
{
    while (extra.size && sc_uint(extra, 0, 2) != 1)
        extra = sc_from(extra, 4 + sc_uint(extra, 2, 2));
    for (size_t i = 0, at = 4; i < 3; i++)
        if (fields[i] == UINT32_MAX) {
            fields[i] = sc_uint(extra, at, 8);
            at += 8;
        }
}

const char *sc_zip_read(sc_arena *arena, sc_bytes bytes, sc_zip *zip)
{
    sc_bytes rest = central_directory(bytes);
    if (!rest.data)
        return "it has no table of contents: it is truncated or damaged";
    for (uint64_t total = 0; rest.size;) {
        uint64_t method = sc_uint(rest, 10, 2), name_size = sc_uint(rest, 28, 2),
                 extra_size = sc_uint(rest, 30, 2);
        uint64_t fields[] = {sc_uint(rest, 24, 4), sc_uint(rest, 20, 4), sc_uint(rest, 42, 4)};
        widen(sc_slice(rest, CENTRAL_SIZE + name_size, extra_size), fields);
        sc_bytes name = sc_slice(rest, CENTRAL_SIZE, name_size), local = sc_from(bytes, fields[2]);
        sc_bytes packed =
            sc_slice(local, LOCAL_SIZE + sc_uint(local, 26, 2) + sc_uint(local, 28, 2), fields[1]);
        if (!sc_begins(rest, "PK\1\2") || !sc_begins(local, "PK\3\4") || !name.data || !packed.data)
            return "its table of contents is damaged";
        if ((sc_uint(rest, 8, 2) & ENCRYPTED) || (method != STORED && method != Z_DEFLATED))
            return "a member is encrypted, or packed by a method other than deflate";
        if (fields[0] > SC_MAX_WHEEL_UNPACKED || (total += fields[0]) > SC_MAX_WHEEL_UNPACKED)
            sc_fail(arena, "a wheel unpacks to more than 16 GiB");
        SC_PUSH(arena, *zip,
                {sc_dup_n(arena, name.data, name.size), packed, fields[0], (uint32_t)sc_uint(rest, 16, 4),
                 method == Z_DEFLATED, S_ISLNK(sc_uint(rest, 40, 2))});
        rest = sc_from(rest, CENTRAL_SIZE + name_size + extra_size + sc_uint(rest, 32, 2));
    }
    return NULL;
}

static bool fill(sc_arena *arena, const sc_zip_member *member, uint8_t *data, size_t size)
{
    if (!member->deflated)
        return member->packed.size >= size && memcpy(data, member->packed.data, size);
    z_stream stream = {.next_in = (uint8_t *)member->packed.data, .next_out = data};
    int result = inflateInit2(&stream, -MAX_WBITS);
    while (result == Z_OK && stream.total_out < size) {
        stream.avail_in = (unsigned)SC_MIN(member->packed.size - stream.total_in, STEP);
        stream.avail_out = (unsigned)SC_MIN(size - stream.total_out, STEP);
        result = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR)
        sc_fail(arena, sc_out_of_memory);
    return stream.total_out == size;
}

bool sc_zip_member_begins(sc_arena *arena, const sc_zip_member *member, const char *magic)
{
    uint8_t start[16];
    size_t size = SC_MIN(strlen(magic), sizeof start);
    return member->size >= size && fill(arena, member, start, size) && memcmp(start, magic, size) == 0;
}

static void unmap(void *resource)
{
    const sc_bytes *bytes = resource;
    munmap((void *)bytes->data, bytes->size + 1);
}

sc_bytes sc_zip_unpack(sc_arena *arena, const sc_zip_member *member)
{
    sc_bytes *bytes = SC_NEW(arena, sc_bytes);
    /* A size that was only claimed then costs nothing. */
    uint8_t *data = mmap(NULL, member->size + 1, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        sc_fail(arena, sc_out_of_memory);
    *bytes = (sc_bytes){data, member->size};
    sc_defer(arena, unmap, bytes);
    return fill(arena, member, data, member->size) && crc32_z(0, data, member->size) == member->checksum
               ? *bytes
               : (sc_bytes){0};
}
