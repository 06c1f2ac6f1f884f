/* On x86-64, -fPIE code reaches a library's data by a 32-bit offset, and relies on the static linker to copy
 * the data into the program. A JIT cannot, so each such instruction is moved to a thunk that goes by the GOT.
 */
#pragma once

#include "core/orc/edit.h"
#include "core/resolve/resolution.h"

void sc_reach_far_data(const sc_resolution *resolution, sc_edit *edit);
