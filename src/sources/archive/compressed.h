/* Text that gzip, zstd, xz or bzip2 may have compressed, read by libarchive. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

typedef struct sc_stream sc_stream;

/* It reads the descriptor, or the bytes if that is -1, and lives as long as the arena. */
sc_stream *sc_stream_open(sc_arena *arena, int descriptor, sc_bytes bytes);
/* Fills the buffer, unless the text ends first. What is damaged ends there. */
size_t sc_stream_read(sc_stream *stream, char *buffer, size_t size);
/* How many bytes of its input it is done with. */
size_t sc_stream_position(const sc_stream *stream);
/* NULL, or why the text has ended early. */
const char *sc_stream_problem(const sc_stream *stream);

bool sc_is_compressed(sc_bytes bytes);
/* A tar file, or what may be one with compression. */
bool sc_may_be_tar(sc_bytes start);
/* The bytes themselves if they are not compressed. Else it unpacks until it has `enough`, or they end. */
sc_bytes sc_decompress(sc_arena *arena, sc_bytes bytes, size_t enough);
