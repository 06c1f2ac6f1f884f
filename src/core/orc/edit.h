/* A 64-bit object that is changed before it is linked. A section is copied when it is first changed. */
#pragma once

#include "core/base/text.h"
#include "core/format/elf.h"

#include <elf.h>

typedef struct sc_edit {
    sc_arena *arena;
    const sc_elf *elf;   /* the original */
    Elf64_Shdr *headers; /* beside its sections, like the next */
    sc_buffer *copies;
} sc_edit;

sc_edit sc_edit_begin(sc_arena *arena, const sc_elf *elf);
/* Its contents, to change or to add to. */
sc_buffer *sc_edit_section(sc_edit *edit, uint32_t section);
/* The bytes of a section that start `before` bytes ahead of the offset; NULL if they are not all in it. */
uint8_t *sc_edit_code(sc_edit *edit, uint32_t section, uint64_t offset, size_t before, size_t size);
/* It moves when a symbol is added. */
Elf64_Sym *sc_edit_symbol(sc_edit *edit, size_t index);
/* Adds a global symbol at an offset in a section, a common byte or a need, and returns its index. */
uint32_t sc_edit_add_symbol(sc_edit *edit, const char *name, uint32_t section, uint64_t offset);

/* Changes a relocation of that section, and returns whether to keep it. */
typedef bool sc_relocation_editor(void *context, uint32_t section, Elf64_Rela *relocation);
void sc_edit_relocations(sc_edit *edit, sc_relocation_editor *editor, void *context);
/* Joins the sections that have global symbols, as a static linker does. ORC follows what each such section
 * depends on, and takes seconds over a few thousand. With `hides`, each keeps one global symbol alone. */
void sc_edit_join_sections(sc_edit *edit, bool hides);
/* Leaves out the contents of each section whose header has a size of 0, or the type SHT_NOBITS. */
sc_bytes sc_edit_finish(sc_edit *edit);
