/* gzip and its checksum, by ISA-L where that is at hand, and else by zlib, which takes three times as long.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

typedef struct sc_gzip sc_gzip;
typedef struct sc_inflater sc_inflater;

/* Threads may share it. */
const sc_gzip *sc_gzip_find(sc_arena *arena);
uint32_t sc_crc32(const sc_gzip *gzip, uint32_t earlier, sc_bytes bytes);

sc_inflater *sc_inflater_new(sc_arena *arena, const sc_gzip *gzip);
/* Takes from the start of `input`, and sets `size` to what it has written: 0 at the end. Returns NULL, or
 * what is wrong. */
const char *sc_inflate(sc_inflater *self, sc_bytes *input, uint8_t *output, size_t *size);
