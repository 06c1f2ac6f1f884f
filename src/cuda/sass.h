/* The control flow of a cubin for sm_90 and later. The encodings agree with nvdisasm. */
#pragma once

#include "format/device_code.h"

void sc_starved_calls_in_cubin(sc_arena *arena, sc_bytes cubin, sc_starved_calls *found);
