#include "sources/image/image.h"

#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <sys/mman.h>

enum { PIECE_SIZE = 1 << 20, RELEASE_STEP = 4 << 20 };

const char *sc_digest_in(sc_arena *arena, const char *name)
{
    name = sc_basename(name ? name : "");
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    size_t size = strspn(name, "0123456789abcdef");
    bool fits = size == BASE16_ENCODE_LENGTH((size_t)SHA256_DIGEST_SIZE) ||
                size == BASE16_ENCODE_LENGTH((size_t)SHA512_DIGEST_SIZE);
    return fits && (!name[size] || name[size] == '.') ? sc_dup_n(arena, name, size) : NULL;
}

bool sc_has_digest(sc_arena *arena, sc_bytes bytes, const char *digest, bool unpacked)
{
    const struct nettle_hash *hash =
        strlen(digest) / 2 == SHA512_DIGEST_SIZE ? &nettle_sha512 : &nettle_sha256;
    sc_arena *scratch = sc_scratch(arena);
    void *state = sc_alloc(scratch, hash->context_size, 1);
    hash->init(state);
    sc_cursor cursor = unpacked ? sc_unpacking_cursor(scratch, bytes) : (sc_cursor){bytes};
    for (sc_bytes piece; (piece = sc_next_piece(scratch, &cursor)).size;)
        hash->update(state, piece.size, piece.data);
    uint8_t sum[SHA512_DIGEST_SIZE];
    char text[BASE16_ENCODE_LENGTH(SHA512_DIGEST_SIZE) + 1] = "";
    hash->digest(state, hash->digest_size, sum);
    base16_encode_update(text, hash->digest_size, sum);
    sc_arena_release(scratch);
    return sc_equal(text, digest);
}

void sc_move_cursor(sc_cursor *cursor, size_t position)
{
    cursor->position = position;
    /* A small file was copied and not mapped, and would become zeros. */
    if (cursor->whole.size <= PIECE_SIZE ||
        (position < cursor->released + RELEASE_STEP && position < cursor->whole.size))
        return;
    /* With a page, the kernel maps those around it, and so some that were let go before. */
    size_t start = cursor->released - SC_MIN(cursor->released, RELEASE_STEP);
    uintptr_t data = (uintptr_t)cursor->whole.data, page = (uintptr_t)getpagesize(),
              from = (data + start) / page * page;
    (void)madvise((void *)from, data + position - from, MADV_DONTNEED);
    cursor->released = position;
}

sc_cursor sc_unpacking_cursor(sc_arena *arena, sc_bytes whole)
{
    if (!sc_is_compressed(whole))
        return (sc_cursor){whole};
    return (sc_cursor){whole, sc_stream_open(arena, -1, whole), sc_alloc(arena, PIECE_SIZE, 1)};
}

sc_bytes sc_next_piece(sc_arena *arena, sc_cursor *cursor)
{
    sc_fail_if_interrupted(arena);
    sc_move_cursor(cursor, cursor->stream ? sc_stream_position(cursor->stream) : cursor->position);
    if (cursor->stream)
        return (sc_bytes){cursor->buffer, sc_stream_read(cursor->stream, cursor->buffer, PIECE_SIZE)};
    size_t size = SC_MIN(PIECE_SIZE, cursor->whole.size - cursor->position);
    cursor->position += size;
    return sc_slice(cursor->whole, cursor->position - size, size);
}
