#include "core/base/limits.h"
#include "core/format/readers.h"

#include <errno.h>
#include <gelf.h>
#include <stdalign.h>

void sc_limit_symbols(sc_arena *arena, uint64_t count)
{
    if (count > SC_MAX_SYMBOLS)
        sc_fail(arena, "a file has more than 16,777,216 symbols");
}

size_t sc_symbol_count(const sc_symbol_table *table)
{
    return table->is_32_bit ? table->entries.size / sizeof(Elf32_Sym)
                            : table->entries.size / sizeof(Elf64_Sym);
}

sc_symbol sc_symbol_at(const sc_symbol_table *table, size_t index)
{
    Elf64_Sym raw;
    if (index >= sc_symbol_count(table))
        return (sc_symbol){.name = ""};
    if (table->is_32_bit) {
        Elf32_Sym narrow;
        memcpy(&narrow, table->entries.data + index * sizeof narrow, sizeof narrow);
        raw = (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                          narrow.st_shndx, narrow.st_value, narrow.st_size};
    } else {
        memcpy(&raw, table->entries.data + index * sizeof raw, sizeof raw);
    }
    uint32_t section = raw.st_shndx;
    if (section == SHN_XINDEX)
        section = (uint32_t)sc_uint(table->extended_indices, index * 4, 4);
    else if (section >= SHN_LORESERVE)
        section = section == SHN_ABS ? SC_SECTION_ABSOLUTE : SC_SECTION_COMMON;
    uint8_t bind = ELF64_ST_BIND(raw.st_info), type = ELF64_ST_TYPE(raw.st_info);
    const char *name = sc_table_string(table->strings, raw.st_name);
    return (sc_symbol){
        name, raw.st_value, raw.st_size, section, bind, type, ELF64_ST_VISIBILITY(raw.st_other)};
}

static size_t relocation_size(const sc_relocations *table)
{
    return (size_t)(table->is_32_bit ? 4 : 8) * (table->has_addends ? 3 : 2);
}

size_t sc_relocation_count(const sc_relocations *table)
{
    return table->entries.size / relocation_size(table);
}

sc_relocation sc_relocation_at(const sc_relocations *table, size_t index)
{
    size_t at = index * relocation_size(table);
    if (table->is_32_bit) {
        uint32_t info = (uint32_t)sc_uint(table->entries, at + 4, 4);
        return (sc_relocation){sc_uint(table->entries, at, 4), ELF32_R_SYM(info), ELF32_R_TYPE(info)};
    }
    uint64_t info = sc_uint(table->entries, at + 8, 8);
    return (sc_relocation){sc_uint(table->entries, at, 8), (uint32_t)ELF64_R_SYM(info),
                           (uint32_t)ELF64_R_TYPE(info)};
}

static void end_libelf(void *handle)
{
    elf_end(handle);
}

const char *sc_libelf_problem(sc_arena *arena, const char *problem)
{
    sc_fail_if_exhausted(arena, errno);
    return problem;
}

Elf *sc_libelf_open(sc_arena *arena, sc_bytes bytes)
{
    elf_version(EV_CURRENT);
    errno = 0;
    Elf *handle = sc_begins(bytes, ELFMAG) ? elf_memory((char *)bytes.data, bytes.size) : NULL;
    if (handle)
        sc_defer(arena, end_libelf, handle);
    return handle;
}

sc_machine sc_machine_of(sc_bytes elf)
{
    uint16_t machine = (uint16_t)sc_uint(elf, offsetof(Elf64_Ehdr, e_machine), 2);
    sc_machine width = sc_uint(elf, EI_CLASS, 1) == ELFCLASS32 ? SC_32_BIT : 0;
    bool is_big_endian = sc_uint(elf, EI_DATA, 1) == ELFDATA2MSB;
    return width | (is_big_endian ? __builtin_bswap16(machine) | SC_BIG_ENDIAN : machine);
}

static const char *find_symbols(sc_arena *arena, sc_elf *elf)
{
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        if (elf->sections.at[i].type == SHT_SYMTAB)
            elf->symbols_section = i;
        if (elf->sections.at[i].type == SHT_SYMTAB_SHNDX)
            elf->extended_section = i;
    }
    if (!elf->symbols_section)
        return NULL;
    const sc_section *table = &elf->sections.at[elf->symbols_section];
    if (table->link >= elf->sections.count || elf->sections.at[table->link].type != SHT_STRTAB)
        return "its symbol table has no names";
    elf->symbols = (sc_symbol_table){table->bytes, sc_string_table(elf->sections.at[table->link].bytes),
                                     elf->sections.at[elf->extended_section].bytes, elf->machine & SC_32_BIT};
    sc_limit_symbols(arena, sc_symbol_count(&elf->symbols));
    return NULL;
}

const char *sc_elf_read(sc_arena *arena, sc_bytes bytes, sc_elf *elf)
{
    sc_coff coff = sc_coff_of(bytes);
    if (coff.machine)
        return sc_coff_read_sections(arena, &coff, elf);
    /* libelf points into the bytes, and an archive member is aligned to 2 only. */
    if ((uintptr_t)bytes.data % alignof(Elf64_Ehdr))
        bytes.data = sc_copy(arena, bytes.data, bytes.size);
    *elf = (sc_elf){.bytes = bytes, .machine = sc_machine_of(bytes)};
    Elf *handle = sc_libelf_open(arena, bytes);
    GElf_Ehdr header;
    size_t count, names;
    if (!handle || !gelf_getehdr(handle, &header) || elf_getshdrnum(handle, &count) != 0 ||
        (header.e_shoff && !count) || elf_getshdrstrndx(handle, &names) != 0)
        return sc_libelf_problem(arena, "its section headers are missing: it is truncated or damaged");
    GElf_Shdr section;
    sc_bytes table = {0};
    if (names && names < count && gelf_getshdr(elf_getscn(handle, names), &section) &&
        section.sh_type != SHT_NOBITS)
        table = sc_string_table(sc_slice(bytes, section.sh_offset, section.sh_size));
    for (size_t i = 0; i < count; i++) {
        if (!gelf_getshdr(elf_getscn(handle, i), &section))
            return sc_libelf_problem(arena, "a section header is damaged");
        bool stored = section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size;
        sc_bytes contents = stored ? sc_slice(bytes, section.sh_offset, section.sh_size) : (sc_bytes){0};
        /* Device code has sections of its own types that take no room in the file. */
        if (stored && !contents.data && elf->machine != EM_CUDA)
            return "a section lies past its end: it is truncated or damaged";
        SC_PUSH(arena, elf->sections,
                {sc_table_string(table, section.sh_name), contents, section.sh_flags, section.sh_size,
                 section.sh_type, section.sh_link, section.sh_info, section.sh_addralign, section.sh_addr});
    }
    /* A write that was never finished leaves zeros, and the section headers come last. */
    if (count > 1 && SC_LAST(elf->sections).type == SHT_NULL)
        return "its last section headers are zeros: it was not written to its end";
    return find_symbols(arena, elf);
}

const sc_section *sc_elf_section(const sc_elf *elf, const char *name)
{
    SC_EACH (section, elf->sections)
        if (sc_equal(section->name, name))
            return section;
    return NULL;
}

sc_relocations sc_section_relocations(const sc_elf *elf, const sc_section *section)
{
    if ((section->type != SHT_RELA && section->type != SHT_REL) || section->info >= elf->sections.count)
        return (sc_relocations){0};
    return (sc_relocations){section->bytes, elf->machine & SC_32_BIT, section->type == SHT_RELA};
}

/* A property note has a header of 16 bytes, and then records of a type, a size and data. In an object, gcc
 * writes a note for each property. */
unsigned sc_isa_level_in(sc_bytes notes, size_t word)
{
    const uint64_t x86_isa_needed = 0xc0008002, header = 16;
    for (uint64_t at = 0, end = 0; sc_has(notes, at, 12);
         at += 8 + (sc_uint(notes, at + 4, 4) + word - 1) / word * word) {
        if (at >= end) {
            end = at + header + sc_uint(notes, at + 4, 4);
            at += header;
        }
        uint32_t levels = (uint32_t)sc_uint(notes, at + 8, 4);
        if (sc_uint(notes, at, 4) == x86_isa_needed && levels)
            return 32 - (unsigned)__builtin_clz(levels);
    }
    return 0;
}
