/* What libarchive reads: zip files, tar files, and text that gzip, zstd, xz or bzip2 may have compressed. */
#pragma once

#include "core/base/text.h"

/* It lives as long as its arena, and belongs to one thread. */
typedef struct sc_stream sc_stream;
typedef enum { SC_TEXT_STREAM, SC_ZIP_STREAM, SC_TAR_STREAM } sc_stream_format;

typedef struct sc_stream_input {
    int descriptor; /* -1 for the bytes */
    sc_bytes bytes;
    /* A tar comes from these. `skip` returns how far it got. */
    sc_bytes (*next)(void *context);
    uint64_t (*skip)(void *context, uint64_t wanted);
    void *context;
} sc_stream_input;

/* A member of an archive. */
typedef struct sc_entry {
    const char *path, *target; /* the second is that of a link, or "" */
    uint64_t offset, size;     /* of a file's contents */
    uint32_t user, group;
    uint16_t mode;
    bool is_hard_link, is_sparse;
    /* The rest is for a member of an image's layer. */
    enum { SC_IN_STORE, SC_IN_PLACE, SC_OUTLINED, SC_LEFT_OUT } contents;
    bool is_plain_data; /* neither its name nor its first bytes are those of native code */
} sc_entry;

sc_stream *sc_archive_open(sc_arena *arena, sc_stream_format format, sc_stream_input input);
/* False at the end, or after a problem. The member's texts last until the next call. */
bool sc_next_member(sc_stream *stream, sc_entry *member);
/* For text, which has no members. It reads the descriptor, or the bytes if that is -1. */
sc_stream *sc_stream_open(sc_arena *arena, int descriptor, sc_bytes bytes);
/* Fills the buffer, unless the text or the member ends first. What is damaged ends there. */
size_t sc_stream_read(sc_stream *stream, void *buffer, size_t size);
/* How many bytes of its input it is done with. */
size_t sc_stream_position(const sc_stream *stream);
/* NULL, or why it has ended early. */
const char *sc_stream_problem(const sc_stream *stream);

bool sc_is_compressed(sc_bytes bytes);
/* A tar file, or what may be one with compression. */
bool sc_may_be_tar(sc_bytes start);
/* The bytes themselves if they are not compressed. Else it unpacks until it has `enough`, or they end. */
sc_bytes sc_decompress(sc_arena *arena, sc_bytes bytes, size_t enough);
