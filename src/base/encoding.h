/* Text in the encodings that editors save. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

/* Returns how many of the four bytes it wrote. */
size_t sc_encode_utf8(uint32_t code, char *out);
uint32_t sc_join_surrogates(uint32_t high, uint32_t low);
/* A copy that ends in a NUL byte. A byte-order mark is dropped, and UTF-16 becomes UTF-8. */
sc_bytes sc_decode_text(sc_arena *arena, sc_bytes raw);
