/* Bounds-checked views of binary data. Integers are little-endian, and read as 0 when out of range. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct sc_bytes {
    const uint8_t *data;
    size_t size;
} sc_bytes;

static inline sc_bytes sc_text_bytes(const char *text)
{
    return (sc_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool sc_has(sc_bytes bytes, uint64_t offset, uint64_t size)
{
    return bytes.data && offset <= bytes.size && size <= bytes.size - offset;
}

/* The result's data is NULL unless the whole range is there. */
static inline sc_bytes sc_slice(sc_bytes bytes, uint64_t offset, uint64_t size)
{
    return sc_has(bytes, offset, size) ? (sc_bytes){bytes.data + offset, size} : (sc_bytes){0};
}

static inline sc_bytes sc_from(sc_bytes bytes, uint64_t offset)
{
    return sc_slice(bytes, offset, bytes.size - offset);
}

static inline uint64_t sc_uint(sc_bytes bytes, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    if (bytes.data && sc_has(bytes, offset, width))
        memcpy(&value, bytes.data + offset, width);
    return value;
}

static inline bool sc_begins(sc_bytes bytes, const char *magic)
{
    size_t size = strlen(magic);
    return bytes.data && size <= bytes.size && memcmp(bytes.data, magic, size) == 0;
}

/* The offset of the first match at or after `from`, or the size of `bytes`. */
static inline size_t sc_find(sc_bytes bytes, size_t from, const char *text)
{
    /* Sixteen places at a time are tested for the first and the last letter, which is faster than memmem. */
    typedef char letters __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t halves __attribute__((vector_size(16)));
    size_t size = strlen(text);
    for (; size && sc_has(bytes, from, size + sizeof(letters)); from += sizeof(letters)) {
        const uint8_t *at = bytes.data + from;
        letters hits = (letters)((*(const letters *)at == text[0]) &
                                 (*(const letters *)(at + size - 1) == text[size - 1]));
        for (size_t i = 0; (((halves)hits)[0] | ((halves)hits)[1]) && i < sizeof hits; i++)
            if (hits[i] && memcmp(at + i, text, size) == 0)
                return from + i;
    }
    sc_bytes rest = sc_from(bytes, from);
    const uint8_t *found = rest.data ? memmem(rest.data, rest.size, text, size) : NULL;
    return found ? (size_t)(found - bytes.data) : bytes.size;
}

static inline bool sc_holds(sc_bytes bytes, const char *text)
{
    return sc_find(bytes, 0, text) < bytes.size;
}

/* A string table whose last byte is NUL, so that every offset inside it gives a C string. */
static inline sc_bytes sc_string_table(sc_bytes bytes)
{
    while (bytes.size && bytes.data[bytes.size - 1])
        bytes.size--;
    return bytes;
}

static inline const char *sc_table_string(sc_bytes table, uint64_t offset)
{
    return offset < table.size ? (const char *)table.data + offset : "";
}
