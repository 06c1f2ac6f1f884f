/* gzip and its checksum by ISA-L, which is three times as fast as zlib and can resume in the middle. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

#include <isa-l/igzip_lib.h>

typedef struct sc_gzip sc_gzip;

/* A place in a gzip file. A copy resumes there, even in another process. It holds up to 64 KiB of what lies
 * before the place, and after it. */
typedef struct sc_inflater {
    uint64_t taken, given; /* bytes of input, and of output */
    bool is_inside;        /* a member: a file may be several, one after another */
    struct inflate_state state;
} sc_inflater;

/* NULL if ISA-L is not installed. Threads may share it. */
const sc_gzip *sc_gzip_find(sc_arena *arena);
uint32_t sc_crc32(const sc_gzip *gzip, uint32_t earlier, sc_bytes bytes);
/* A zeroed inflater is at the start of the file. Sets `size` to what it has written: 0 at the end. Returns
 * NULL, or what is wrong. */
const char *sc_inflate(const sc_gzip *gzip, sc_inflater *self, sc_bytes file, uint8_t *output, size_t *size);
