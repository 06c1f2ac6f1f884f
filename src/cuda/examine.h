/* Looks inside device images, for what their headers do not show. */
#pragma once

#include "format/device_code.h"

/* Fills in the images that could run on one of the GPUs, or all of them if none is given. */
/* For a file of device code: NULL, or what is wrong with it; the text completes "it ...". */
const char *sc_device_file_problem(sc_arena *arena, const sc_contents *file);
/* The kernels and functions that its images define. */
sc_strings sc_device_entries(sc_arena *arena, const sc_contents *file);
void sc_examine_device_code(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count);
