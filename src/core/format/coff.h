/* The headers that Windows's objects, DLLs and programs share, after Microsoft's "PE Format". */
#pragma once

#include "core/format/elf.h"

typedef struct sc_coff {
    sc_bytes bytes, header, optional_header, sections;
} sc_coff;

enum { SC_COFF_SECTION_SIZE = 40 };

/* The header has no data unless the bytes are a PE file, or an object for x86-64. */
sc_coff sc_coff_of(sc_bytes bytes);
sc_machine sc_coff_machine(const sc_coff *coff);
/* Its sections, under the names and with the flags that ELF has for them. Returns NULL, or what is wrong
 * with the file. */
const char *sc_coff_read_sections(sc_arena *arena, const sc_coff *coff, sc_elf *sections);
