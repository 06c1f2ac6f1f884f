#include "core/orc/edit.h"

enum { COMMON_ALIGNMENT = 8 };

static sc_buffer copy_of(sc_arena *arena, sc_bytes bytes)
{
    sc_buffer copy = {.arena = arena};
    sc_append(&copy, bytes.data, bytes.size);
    return copy;
}

sc_edit sc_edit_begin(sc_arena *arena, const sc_elf *elf)
{
    const sc_symbol_table *table = &elf->symbols;
    return (sc_edit){elf, copy_of(arena, elf->bytes),
                     copy_of(arena, sc_slice(table->entries, 0, sc_symbol_count(table) * sizeof(Elf64_Sym))),
                     copy_of(arena, table->strings), copy_of(arena, table->extended_indices)};
}

Elf64_Sym *sc_edit_symbol(sc_edit *edit, size_t index)
{
    return (Elf64_Sym *)edit->symbols.data + index;
}

uint32_t sc_edit_add_symbol(sc_edit *edit, const char *name, uint32_t section, uint64_t size)
{
    Elf64_Sym symbol = {.st_name = (uint32_t)edit->names.size,
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, section ? STT_OBJECT : STT_NOTYPE),
                        .st_shndx = (uint16_t)section,
                        .st_size = size};
    uint32_t extended = 0;
    if (section == SC_SECTION_COMMON) {
        symbol.st_shndx = SHN_COMMON;
        symbol.st_value = COMMON_ALIGNMENT;
    } else if (section >= SHN_LORESERVE) {
        symbol.st_shndx = SHN_XINDEX;
        extended = section;
    }
    sc_append(&edit->symbols, &symbol, sizeof symbol);
    sc_append(&edit->names, name, strlen(name) + 1);
    sc_append(&edit->extended, &extended, sizeof extended);
    return (uint32_t)(edit->symbols.size / sizeof symbol - 1);
}

static uint64_t header_of(const sc_edit *edit, uint32_t section)
{
    return sc_uint(edit->elf->bytes, offsetof(Elf64_Ehdr, e_shoff), 8) +
           (uint64_t)section * sizeof(Elf64_Shdr);
}

static void set_header_field(sc_edit *edit, uint32_t section, size_t field, uint64_t value)
{
    if (section && sc_has(edit->elf->bytes, header_of(edit, section), sizeof(Elf64_Shdr)))
        memcpy(edit->file.data + header_of(edit, section) + field, &value, sizeof value);
}

void sc_edit_set_flags(sc_edit *edit, uint32_t section, uint64_t flags)
{
    set_header_field(edit, section, offsetof(Elf64_Shdr, sh_flags), flags);
}

void sc_edit_rename(sc_edit *edit, uint32_t section)
{
    /* The name is the lower half of this field, and the type the upper. */
    uint64_t field = sc_uint(edit->elf->bytes, header_of(edit, section) + offsetof(Elf64_Shdr, sh_name), 8);
    set_header_field(edit, section, offsetof(Elf64_Shdr, sh_name), field + 1);
}

uint8_t *sc_edit_code(sc_edit *edit, uint32_t section, uint64_t offset, size_t before, size_t size)
{
    sc_bytes bytes = edit->elf->sections.at[section].bytes;
    if (offset < before || !sc_has(bytes, offset - before, size))
        return NULL;
    return (uint8_t *)edit->file.data + (bytes.data - edit->elf->bytes.data) + (offset - before);
}

void sc_edit_relocations(sc_edit *edit, sc_relocation_editor *editor, void *context)
{
    for (uint32_t i = 1; i < edit->elf->sections.count; i++) {
        const sc_section *table = &edit->elf->sections.at[i];
        if (table->type != SHT_RELA || table->info >= edit->elf->sections.count)
            continue;
        /* An earlier pass may have dropped some. */
        size_t size = sc_uint((sc_bytes){(uint8_t *)edit->file.data, edit->file.size},
                              header_of(edit, i) + offsetof(Elf64_Shdr, sh_size), 8),
               kept = 0;
        uint8_t *entries = sc_edit_code(edit, i, 0, 0, size);
        for (size_t at = 0; entries && at + sizeof(Elf64_Rela) <= size; at += sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            memcpy(&relocation, entries + at, sizeof relocation);
            if (!editor(context, table->info, &relocation))
                continue;
            memcpy(entries + kept, &relocation, sizeof relocation);
            kept += sizeof relocation;
        }
        set_header_field(edit, i, offsetof(Elf64_Shdr, sh_size), kept);
    }
}

static void replace_section(sc_edit *edit, uint32_t section, const sc_buffer *contents)
{
    static const char padding[8] = {0};
    sc_append(&edit->file, padding, -edit->file.size % sizeof padding);
    set_header_field(edit, section, offsetof(Elf64_Shdr, sh_offset), edit->file.size);
    set_header_field(edit, section, offsetof(Elf64_Shdr, sh_size), contents->size);
    sc_append(&edit->file, contents->data, contents->size);
}

sc_bytes sc_edit_finish(sc_edit *edit)
{
    const sc_elf *elf = edit->elf;
    replace_section(edit, elf->symbols_section, &edit->symbols);
    replace_section(edit, elf->sections.at[elf->symbols_section].link, &edit->names);
    replace_section(edit, elf->extended_section, &edit->extended);
    return (sc_bytes){(uint8_t *)edit->file.data, edit->file.size};
}
