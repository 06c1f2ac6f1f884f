/* Text that gzip, zstd, xz or bzip2 has compressed, read by libarchive. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

/* The bytes themselves if they are not compressed. Else it unpacks until it has `enough`, or they end; what
 * is damaged ends there, as a log does that is still being written. */
sc_bytes sc_decompress(sc_arena *arena, sc_bytes bytes, size_t enough);
