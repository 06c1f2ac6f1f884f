#include "sources/image/image.h"

#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <sys/mman.h>

enum { PIECE_SIZE = 1 << 20, RELEASE_STEP = 4 << 20 };

struct sc_digester {
    const struct nettle_hash *hash;
    union {
        struct sha256_ctx sha256;
        struct sha512_ctx sha512;
    } state;
};

const char *sc_digest_in(sc_arena *arena, const char *name)
{
    name = sc_basename(name ? name : "");
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    size_t size = strspn(name, "0123456789abcdef");
    bool fits = size == BASE16_ENCODE_LENGTH((size_t)SHA256_DIGEST_SIZE) ||
                size == BASE16_ENCODE_LENGTH((size_t)SHA512_DIGEST_SIZE);
    return fits && (!name[size] || name[size] == '.') ? sc_dup_n(arena, name, size) : NULL;
}

sc_digester *sc_digester_new(sc_arena *arena, const char *expected)
{
    sc_digester *self = SC_NEW(arena, sc_digester);
    self->hash = strlen(expected) / 2 == SHA512_DIGEST_SIZE ? &nettle_sha512 : &nettle_sha256;
    self->hash->init(&self->state);
    return self;
}

void sc_digester_add(sc_digester *digester, sc_bytes bytes)
{
    digester->hash->update(&digester->state, bytes.size, bytes.data);
}

const char *sc_digester_end(sc_arena *arena, sc_digester *digester)
{
    uint8_t digest[SHA512_DIGEST_SIZE];
    size_t size = digester->hash->digest_size;
    digester->hash->digest(&digester->state, size, digest);
    char *text = sc_alloc(arena, 2 * size + 1, 1);
    base16_encode_update(text, size, digest);
    return text;
}

const char *sc_digest_of(sc_arena *arena, sc_bytes bytes, const char *expected)
{
    sc_digester *digester = sc_digester_new(arena, expected);
    sc_cursor cursor = {bytes};
    for (sc_bytes piece; (piece = sc_next_piece(arena, &cursor)).size;)
        sc_digester_add(digester, piece);
    return sc_digester_end(arena, digester);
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

sc_bytes sc_next_piece(sc_arena *arena, sc_cursor *cursor)
{
    sc_fail_if_interrupted(arena);
    sc_move_cursor(cursor, cursor->position);
    sc_bytes piece =
        sc_slice(cursor->whole, cursor->position, SC_MIN(PIECE_SIZE, cursor->whole.size - cursor->position));
    cursor->position += piece.size;
    return piece;
}
