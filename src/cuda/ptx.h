/* The control flow of PTX text. */
#pragma once

#include "format/device_code.h"

/* The functions that it declares .extern and calls. */
sc_strings sc_external_calls_in_ptx(sc_arena *arena, sc_bytes text);
sc_strings sc_kernels_in_ptx(sc_arena *arena, sc_bytes text);
/* Whether it ends inside a function or a declaration. */
bool sc_ptx_is_cut(sc_arena *arena, sc_bytes text);
void sc_starved_calls_in_ptx(sc_arena *arena, sc_bytes text, sc_starved_calls *found);
