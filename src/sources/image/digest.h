/* The digests by which an image names its parts: SHA-256 and SHA-512, in hexadecimal. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/text.h"

typedef struct sc_digester sc_digester;

/* That of "sha256:HEX", "blobs/sha256/HEX" or "HEX.tar.gz"; NULL for any other name, and for NULL. */
const char *sc_digest_in(sc_arena *arena, const char *name);
/* Its algorithm is that of the digest that is expected. */
sc_digester *sc_digester_new(sc_arena *arena, const char *expected);
void sc_digester_add(void *digester, sc_bytes bytes);
const char *sc_digester_end(sc_arena *arena, sc_digester *digester);
/* For a mapped file or a part of one. */
const char *sc_digest_of(sc_arena *arena, sc_bytes bytes, const char *expected);
