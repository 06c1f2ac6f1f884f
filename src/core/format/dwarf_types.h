/* From the types of a function's parameters to their classes, after the System V ABI, section 3.2.3. */
#pragma once

#include "core/format/readers.h"

#include <elfutils/libdw.h>

sc_signature sc_signature_of(sc_arena *arena, Dwarf_Die *function, sc_machine machine, bool is_cxx);
