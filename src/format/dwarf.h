/* The signatures of C functions, from the DWARF in a file. libdw reads it. */
#pragma once

#include "format/elf.h"
#include "format/signature.h"

/* Adds those that it can tell. Damaged DWARF, and DWARF past the limit, tells none. */
void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures);
