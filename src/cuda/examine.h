/* Looks inside device images, for what their headers do not show. */
#pragma once

#include "format/device_code.h"

/* Fills in the images that could run on one of the GPUs, or all of them if none is given. */
void sc_examine_device_code(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count);
