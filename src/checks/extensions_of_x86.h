/* The x86 extensions that lie outside the four levels, and that compilers use for a "native" target. */
#pragma once

#include "base/bytes.h"

/* That of the instruction at the start of the bytes, or NULL. */
const char *sc_x86_extension_of(sc_bytes code);
bool sc_this_processor_has(const char *extension);
