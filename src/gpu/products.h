/* GPUs as people and nvidia-smi write them. */
#pragma once

#include "gpu/driver.h"

/* Adds each GPU of a list such as "sm_80, 9.0; NVIDIA H100 80GB HBM3". Returns NULL, or what is wrong. */
const char *sc_add_gpus(sc_arena *arena, const char *text, sc_gpus *gpus);
