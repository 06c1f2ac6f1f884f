/* libelf reads neither thin archives nor the 64-bit index, so the format is read here. */
#include "core/format/archive.h"

#include <ar.h>
#include <stdlib.h>

static uint64_t decimal(const char *digits, size_t width)
{
    uint64_t value = 0;
    for (size_t i = 0; i < width && digits[i] >= '0' && digits[i] <= '9'; i++)
        value = value * 10 + (uint64_t)(digits[i] - '0');
    return value;
}

static uint64_t big_endian(sc_bytes bytes, uint64_t offset, size_t width)
{
    return __builtin_bswap64(sc_uint(bytes, offset, width)) >> (64 - 8 * width);
}

static const char *member_name(sc_arena *arena, const struct ar_hdr *header, sc_bytes long_names)
{
    enum { LONGEST_NAME = 4096 };
    sc_bytes name = {(const uint8_t *)header->ar_name, sizeof header->ar_name};
    if (header->ar_name[0] != '/')
        return sc_trim(arena, sc_dup_n(arena, name.data, sc_find(name, 0, "/")));
    name = sc_from(long_names, decimal(header->ar_name + 1, sizeof header->ar_name - 1));
    name.size = SC_MIN(name.size, LONGEST_NAME);
    return sc_dup_n(arena, name.data, sc_find(name, 0, "/\n"));
}

static int compare_offset(const void *offset, const void *member)
{
    uint64_t a = *(const uint64_t *)offset, b = ((const sc_archive_member *)member)->offset;
    return (a > b) - (a < b);
}

static const char *read_index(sc_arena *arena, sc_archive *archive, sc_bytes index, size_t width)
{
    uint64_t count = big_endian(index, 0, width);
    if (count >= index.size / width)
        return "its symbol index is damaged";
    sc_bytes names = sc_string_table(sc_from(index, (count + 1) * width));
    for (uint64_t i = 1, at = 0; i <= count; i++) {
        uint64_t offset = big_endian(index, i * width, width);
        const char *name = sc_table_string(names, at);
        at += strlen(name) + 1;
        size_t members = archive->members.count;
        const sc_archive_member *member =
            members ? bsearch(&offset, archive->members.at, members, sizeof *member, compare_offset) : NULL;
        if (!member)
            return "its symbol index names a member that is not there: it is truncated or damaged";
        sc_map_add(arena, &archive->index, name, member);
    }
    archive->has_index = true;
    return NULL;
}

const char *sc_archive_read(sc_arena *arena, sc_bytes bytes, sc_archive *archive)
{
    *archive = (sc_archive){.thin = sc_begins(bytes, SC_THIN_ARCHIVE_MAGIC)};
    sc_bytes index = {0}, long_names = {0};
    size_t index_width = 0;
    for (uint64_t at = SARMAG; at < bytes.size;) {
        const struct ar_hdr *header = (const struct ar_hdr *)sc_slice(bytes, at, sizeof *header).data;
        if (!header || memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0)
            return "a member's header is damaged or cut short";
        bool table = header->ar_name[0] == '/' && (header->ar_name[1] < '0' || header->ar_name[1] > '9');
        uint64_t size = archive->thin && !table ? 0 : decimal(header->ar_size, sizeof header->ar_size);
        sc_bytes contents = sc_slice(bytes, at + sizeof *header, size);
        if (!contents.data)
            return "a member lies past its end: it is truncated";
        if (!table) {
            SC_PUSH(arena, archive->members, {member_name(arena, header, long_names), contents, at});
        } else if (header->ar_name[1] == '/') {
            long_names = contents;
        } else {
            index = contents;
            index_width = header->ar_name[1] == 'S' ? 8 : 4;
        }
        at += sizeof *header + size + size % 2;
    }
    return index_width ? read_index(arena, archive, index, index_width) : NULL;
}
