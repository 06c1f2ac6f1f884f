/* Text as editors save it. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

bool sc_has_utf16_mark(sc_bytes raw);
/* A copy that ends in a NUL byte. A byte order mark is dropped, and UTF-16 that has one becomes UTF-8. */
sc_bytes sc_decode_text(sc_arena *arena, sc_bytes raw);
