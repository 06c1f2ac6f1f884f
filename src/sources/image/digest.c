#include "sources/image/image.h"

#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>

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

void sc_digester_add(void *digester, sc_bytes bytes)
{
    sc_digester *self = digester;
    self->hash->update(&self->state, bytes.size, bytes.data);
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
    sc_read_through(arena, bytes, sc_digester_add, digester);
    return sc_digester_end(arena, digester);
}
