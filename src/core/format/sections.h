/* A file by its sections, in the terms of ELF. */
#pragma once

#include "core/base/bytes.h"
#include "core/format/machine.h"

typedef struct sc_symbol_table {
    sc_bytes entries, strings, extended_indices;
    bool is_32_bit;
} sc_symbol_table;

typedef struct sc_section {
    const char *name;
    sc_bytes bytes; /* empty for SHT_NOBITS */
    uint64_t flags, size;
    uint32_t type, link, info;
    uint64_t alignment, address;
} sc_section;

typedef struct sc_elf {
    sc_bytes bytes;
    sc_machine machine;
    SC_VEC(sc_section) sections;
    uint32_t symbols_section, extended_section; /* 0 if absent */
    sc_symbol_table symbols;
} sc_elf;
