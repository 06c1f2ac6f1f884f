#include "core/orc/plan.h"

enum { ALIGNMENT = 8, PAGE = 4096 };

sc_edit sc_edit_begin(sc_arena *arena, const sc_elf *elf)
{
    sc_edit edit = {arena, elf, sc_alloc(arena, elf->sections.count, sizeof *edit.headers),
                    sc_alloc(arena, elf->sections.count, sizeof *edit.copies)};
    /* libelf has read them from there. */
    memcpy(edit.headers, elf->bytes.data + sc_uint(elf->bytes, offsetof(Elf64_Ehdr, e_shoff), 8),
           elf->sections.count * sizeof *edit.headers);
    sc_edit_section(&edit, elf->symbols_section)->size = sc_symbol_count(&elf->symbols) * sizeof(Elf64_Sym);
    return edit;
}

static sc_bytes contents_of(const sc_edit *edit, size_t section)
{
    const sc_buffer *copy = &edit->copies[section];
    return copy->arena ? sc_buffer_bytes(copy) : edit->elf->sections.at[section].bytes;
}

sc_buffer *sc_edit_section(sc_edit *edit, uint32_t section)
{
    sc_buffer *copy = &edit->copies[section];
    if (!copy->arena) {
        sc_bytes original = contents_of(edit, section);
        /* Room that is not used is never touched, and spares a second copy when something is added. */
        *copy =
            (sc_buffer){edit->arena, sc_alloc(edit->arena, original.size + 1, 2), 0, 2 * original.size + 2};
        sc_append(copy, original.data, original.size);
    }
    return copy;
}

uint8_t *sc_edit_code(sc_edit *edit, uint32_t section, uint64_t offset, size_t before, size_t size)
{
    if (offset < before || !sc_has(contents_of(edit, section), offset - before, size))
        return NULL;
    return (uint8_t *)sc_edit_section(edit, section)->data + (offset - before);
}

Elf64_Sym *sc_edit_symbol(sc_edit *edit, size_t index)
{
    return (Elf64_Sym *)edit->copies[edit->elf->symbols_section].data + index;
}

uint32_t sc_edit_add_symbol(sc_edit *edit, const char *name, uint32_t section, uint64_t offset)
{
    const sc_elf *elf = edit->elf;
    sc_buffer *symbols = sc_edit_section(edit, elf->symbols_section),
              *names = sc_edit_section(edit, elf->sections.at[elf->symbols_section].link);
    Elf64_Sym symbol = {.st_name = (uint32_t)names->size,
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, section ? STT_OBJECT : STT_NOTYPE),
                        .st_shndx = section < SHN_LORESERVE ? (uint16_t)section : SHN_XINDEX,
                        .st_value = offset};
    if (section == SC_SECTION_COMMON) {
        symbol.st_shndx = SHN_COMMON;
        symbol.st_value = symbol.st_size = 1;
    }
    sc_append(symbols, &symbol, sizeof symbol);
    sc_append(names, name, strlen(name) + 1);
    if (elf->extended_section)
        sc_append(sc_edit_section(edit, elf->extended_section), &section, sizeof section);
    return (uint32_t)(symbols->size / sizeof symbol - 1);
}

void sc_edit_relocations(sc_edit *edit, sc_relocation_editor *editor, void *context)
{
    for (uint32_t i = 1; i < edit->elf->sections.count; i++) {
        const sc_section *table = &edit->elf->sections.at[i];
        if (table->type != SHT_RELA || table->info >= edit->elf->sections.count ||
            !(edit->headers[table->info].sh_flags & SHF_ALLOC))
            continue;
        sc_bytes entries = contents_of(edit, i);
        size_t kept = 0;
        for (size_t at = 0; at + sizeof(Elf64_Rela) <= entries.size; at += sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            memcpy(&relocation, entries.data + at, sizeof relocation);
            if (!editor(context, table->info, &relocation))
                continue;
            if (kept != at || memcmp(&relocation, entries.data + at, sizeof relocation) != 0)
                memcpy(sc_edit_section(edit, i)->data + kept, &relocation, sizeof relocation);
            kept += sizeof relocation;
        }
        if (kept != entries.size)
            sc_edit_section(edit, i)->size = kept;
    }
}

typedef struct place {
    uint32_t section; /* 0 for a section that has no global symbol */
    uint64_t offset;
} place;

static bool move_relocation(void *places, uint32_t section, Elf64_Rela *relocation)
{
    relocation->r_offset += ((const place *)places)[section].offset;
    return true;
}

/* `heads` has the first section of each kind. */
static place join(sc_edit *edit, uint32_t index, uint32_t *heads)
{
    const Elf64_Shdr *header = &edit->headers[index];
    uint32_t *head = &heads[header->sh_flags & (SHF_WRITE | SHF_EXECINSTR)];
    const sc_section *section = &edit->elf->sections.at[index];
    if (header->sh_type != SHT_PROGBITS || (section->flags & (SHF_ALLOC | SHF_TLS)) != SHF_ALLOC ||
        sc_has_bounds(section) || sc_equal(section->name, ".eh_frame") || !header->sh_size ||
        header->sh_addralign > PAGE)
        return (place){index};
    if (!*head)
        return (place){*head = index};
    static const char padding[PAGE] = {0};
    sc_buffer *joined = sc_edit_section(edit, *head);
    sc_append(joined, padding, header->sh_addralign ? -joined->size % header->sh_addralign : 0);
    place moved = {*head, joined->size};
    sc_append(joined, contents_of(edit, index).data, contents_of(edit, index).size);
    edit->headers[index].sh_size = 0;
    edit->headers[*head].sh_addralign = SC_MAX(edit->headers[*head].sh_addralign, header->sh_addralign);
    return moved;
}

void sc_edit_join_sections(sc_edit *edit, bool hides)
{
    size_t count = SC_MIN(edit->elf->sections.count, SHN_LORESERVE);
    place *places = sc_alloc(edit->arena, edit->elf->sections.count, sizeof *places);
    uint32_t heads[(SHF_WRITE | SHF_EXECINSTR) + 1] = {0};
    Elf64_Sym *symbols = sc_edit_symbol(edit, 0), *added = symbols + sc_symbol_count(&edit->elf->symbols),
              *end = symbols + edit->copies[edit->elf->symbols_section].size / sizeof *end;
    for (Elf64_Sym *symbol = symbols; edit->elf->sections.count == count && symbol < added; symbol++) {
        if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL || !symbol->st_shndx || symbol->st_shndx >= count)
            continue;
        if (!places[symbol->st_shndx].section)
            places[symbol->st_shndx] = join(edit, symbol->st_shndx, heads);
        else if (hides)
            symbol->st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(symbol->st_info));
    }
    for (Elf64_Sym *symbol = symbols; symbol < end; symbol++)
        if (symbol->st_shndx < count && places[symbol->st_shndx].section) {
            symbol->st_value += places[symbol->st_shndx].offset;
            symbol->st_shndx = (uint16_t)places[symbol->st_shndx].section;
        }
    sc_edit_relocations(edit, move_relocation, places);
    for (Elf64_Shdr *table = edit->headers; table < edit->headers + count; table++)
        if (table->sh_type == SHT_RELA && table->sh_info < count && places[table->sh_info].section)
            table->sh_info = places[table->sh_info].section;
}

sc_bytes sc_edit_finish(sc_edit *edit)
{
    size_t count = edit->elf->sections.count, size = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr);
    for (size_t i = 1; i < count; i++) {
        Elf64_Shdr *header = &edit->headers[i];
        header->sh_offset = size;
        if (header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        header->sh_size = contents_of(edit, i).size;
        size += (header->sh_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    Elf64_Ehdr *start = memcpy(sc_alloc(edit->arena, size, 1), edit->elf->bytes.data, sizeof *start);
    start->e_shoff = sizeof *start;
    memcpy(start + 1, edit->headers, count * sizeof(Elf64_Shdr));
    for (size_t i = 1; i < count; i++)
        if (edit->headers[i].sh_type != SHT_NOBITS && edit->headers[i].sh_size)
            memcpy((char *)start + edit->headers[i].sh_offset, contents_of(edit, i).data,
                   edit->headers[i].sh_size);
    return (sc_bytes){(uint8_t *)start, size};
}
