/* An ELF file by its sections and its full symbol table. libelf reads the headers. */
#pragma once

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

/* Outside the range of section indices, which may exceed SHN_ABS in a large object. */
#define SC_SECTION_ABSOLUTE UINT32_MAX
#define SC_SECTION_COMMON (UINT32_MAX - 1)

typedef struct sc_symbol {
    const char *name;
    uint64_t value, size;
    uint32_t section; /* SHN_UNDEF for a need */
    uint8_t bind, type, visibility;
} sc_symbol;

size_t sc_symbol_count(const sc_symbol_table *table);
/* Past the end, a nameless local symbol. */
sc_symbol sc_symbol_at(const sc_symbol_table *table, size_t index);

typedef struct sc_relocation {
    uint64_t offset;
    uint32_t symbol, type;
} sc_relocation;

typedef struct sc_relocations {
    sc_bytes entries;
    bool is_32_bit, has_addends;
} sc_relocations;

size_t sc_relocation_count(const sc_relocations *table);
sc_relocation sc_relocation_at(const sc_relocations *table, size_t index);

struct Elf;
/* The handle lives as long as the arena. NULL if the bytes are not ELF. */
struct Elf *sc_libelf_open(sc_arena *arena, sc_bytes bytes);
/* For when libelf has failed: unwinds if that was for lack of memory, else returns `problem`. */
const char *sc_libelf_problem(sc_arena *arena, const char *problem);
sc_machine sc_machine_of(sc_bytes elf);

/* Of a file for Windows, it gives the sections alone. Returns NULL, or what is wrong with the file. */
const char *sc_elf_read(sc_arena *arena, sc_bytes bytes, sc_elf *elf);
const sc_section *sc_elf_section(const sc_elf *elf, const char *name);
/* Empty unless the section holds relocations. */
sc_relocations sc_section_relocations(const sc_elf *elf, const sc_section *section);
/* The x86-64 level that a GNU property note asks for, or 0. `word` is the size of an address. */
unsigned sc_isa_level_in(sc_bytes notes, size_t word);
