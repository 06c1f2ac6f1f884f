#include "core/format/ldcache.h"

#include <ctype.h>
#include <stdlib.h>

enum { OLD_HEADER = 16, OLD_ENTRY = 12, HEADER = 48, ENTRY = 24, EXTENSION_ENTRY = 16 }; /* sizes */
enum { HWCAPS_TAG = 1, PLAIN_ELF = 1 };
#define EXTENSION_MAGIC 0xeaa42174U
#define NAMES_HWCAPS (UINT64_C(1) << 62)

sc_ldcache sc_ldcache_read(sc_bytes bytes)
{
    sc_bytes file = bytes;
    if (sc_begins(bytes, "ld.so-1.7.0"))
        bytes = sc_from(bytes, (OLD_HEADER + sc_uint(bytes, 12, 4) * OLD_ENTRY + 7) / 8 * 8);
    if (!sc_begins(bytes, "glibc-ld.so.cache1.1"))
        return (sc_ldcache){0};
    sc_ldcache cache = {.table = sc_slice(bytes, HEADER, sc_uint(bytes, 20, 4) * ENTRY),
                        .strings = sc_string_table(bytes)};
    cache.count = cache.table.size / ENTRY;
    sc_bytes extensions = sc_from(file, sc_uint(bytes, 32, 4));
    if (sc_uint(extensions, 0, 4) != EXTENSION_MAGIC)
        return cache;
    for (uint64_t i = 0, at = 8; i < sc_uint(extensions, 4, 4) && sc_has(extensions, at, EXTENSION_ENTRY);
         i++, at += EXTENSION_ENTRY)
        if (sc_uint(extensions, at, 4) == HWCAPS_TAG)
            cache.hwcaps_names =
                sc_slice(file, sc_uint(extensions, at + 8, 4), sc_uint(extensions, at + 12, 4));
    return cache;
}

sc_cache_entry sc_ldcache_entry(const sc_ldcache *cache, size_t index)
{
    if (cache->listed)
        return cache->listed[index];
    sc_bytes row = sc_from(cache->table, index * ENTRY);
    sc_cache_entry entry = {sc_table_string(cache->strings, sc_uint(row, 4, 4)),
                            sc_table_string(cache->strings, sc_uint(row, 8, 4)), NULL,
                            (uint32_t)sc_uint(row, 0, 4)};
    if (sc_uint(row, 16, 8) & NAMES_HWCAPS)
        entry.hwcaps =
            sc_table_string(cache->strings, sc_uint(cache->hwcaps_names, sc_uint(row, 16, 4) * 4, 4));
    return entry;
}

/* ldconfig's order: runs of digits by value, and a digit after any other character. */
static int compare_names(const char *a, const char *b)
{
    while (*a) {
        bool digit_a = isdigit((unsigned char)*a), digit_b = isdigit((unsigned char)*b);
        if (digit_a && digit_b) {
            char *end_a, *end_b;
            unsigned long left = strtoul(a, &end_a, 10), right = strtoul(b, &end_b, 10);
            if (left != right)
                return left < right ? -1 : 1;
            a = end_a;
            b = end_b;
        } else if (digit_a != digit_b) {
            return digit_a ? 1 : -1;
        } else if (*a++ != *b++) {
            return a[-1] - b[-1];
        }
    }
    return -*b;
}

const char *sc_ldcache_find(const sc_ldcache *cache, const char *name, const sc_abi *abi, sc_strings hwcaps)
{
    size_t low = 0;
    for (size_t high = cache->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(sc_ldcache_entry(cache, middle).name, name) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    const char *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (; low < cache->count; low++) {
        sc_cache_entry entry = sc_ldcache_entry(cache, low);
        if (compare_names(entry.name, name) != 0)
            break;
        size_t rank = 0;
        while (rank < hwcaps.count && !sc_equal(hwcaps.at[rank], entry.hwcaps))
            rank++;
        bool fits =
            entry.flags == abi->cache_flags || (entry.flags == PLAIN_ELF && (abi->machine & SC_32_BIT));
        if (fits && (!entry.hwcaps || rank < hwcaps.count) && rank < best_rank) {
            best = entry.path;
            best_rank = rank;
        }
    }
    return best;
}
