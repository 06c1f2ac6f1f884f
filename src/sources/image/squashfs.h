/* A squashfs file system, as enroot saves it and as Apptainer's SIF holds it, read by libsquashfs. */
#pragma once

#include "sources/image/layers.h"

bool sc_is_squashfs_image(sc_bytes bytes);
/* The bytes are a mapped file. Returns NULL, or what is wrong; the text completes "it ...". */
const char *sc_squashfs_read(sc_arena *arena, sc_bytes bytes, sc_layers *files);
