/* On x86-64, -fPIE code reaches a library's data by a 32-bit offset, and relies on the static linker to copy
 * the data into the program. A JIT cannot, so the common forms are made to read a slot beside the code. */
#pragma once

#include "core/orc/edit.h"
#include "core/resolve/resolution.h"

typedef struct sc_slot {
    const char *name, *symbol; /* its own name, and the one that it stands for */
    int64_t addend;
    bool holds_value; /* of the symbol, and not its address */
} sc_slot;
typedef SC_VEC(sc_slot) sc_slots;

void sc_reach_far_data(sc_arena *arena, const sc_resolution *resolution, sc_edit *edit, sc_slots *slots);
