/* Device code without its bytes: all that decides whether it runs on a GPU and a driver. */
#pragma once

#include "core/format/device_code.h"

/* Bundles that are alike become one. The code must have been examined for every GPU. */
sc_device_code sc_summarise_device_code(sc_arena *arena, const sc_device_code *code);
/* A copy of a summary. */
sc_device_code sc_keep_summary(sc_arena *keep, const sc_device_code *summary);

/* These two serve for a summary too. nvcc gives a source file without kernels or device variables a fatbin,
 * which nothing ever loads. */
bool sc_is_empty_fatbin(sc_arena *arena, const sc_bundle *bundle);
/* The CUDA version that made the cubins for the GPU, which may be 0 for any; 0 if they do not say. */
unsigned sc_toolkit_for(sc_arena *arena, const sc_device_code *code, unsigned gpu);
