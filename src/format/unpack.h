/* Fatbin images that are packed with lz4 or zstd. */
#pragma once

#include "format/device_code.h"

/* The first `size` bytes of the image or more, or all of a shorter one. No data if it is damaged. */
sc_bytes sc_unpack(sc_arena *arena, const sc_image *image, size_t size);
