#include "core/format/coff.h"

#include "core/base/text.h"

enum {
    MACHINE_X86 = 0x14c,
    MACHINE_X86_64 = 0x8664,
    PE_HEADER_OFFSET = 0x3c,
    /* In the file's header. */
    SECTION_COUNT = 2,
    OPTIONAL_HEADER_SIZE = 16,
    HEADER_SIZE = 20,
    /* In a section's. */
    SHORT_NAME = 8,
    VIRTUAL_SIZE = 8,
    RAW_SIZE = 16,
    RAW_OFFSET = 20,
    SECTION_FLAGS = 36,
    WITHOUT_DATA = 0x80,
    COMDAT = 0x1000,
    EXECUTABLE = 0x20000000,
};

sc_coff sc_coff_of(sc_bytes bytes)
{
    sc_bytes rest = bytes;
    if (sc_begins(bytes, "MZ")) {
        rest = sc_from(bytes, sc_uint(bytes, PE_HEADER_OFFSET, 4));
        rest = sc_uint(rest, 0, 4) == ('P' | 'E' << 8) ? sc_from(rest, 4) : (sc_bytes){0};
    } else if (sc_uint(bytes, 0, 2) != MACHINE_X86_64 || sc_uint(bytes, OPTIONAL_HEADER_SIZE, 2)) {
        rest = (sc_bytes){0};
    }
    uint64_t optional = sc_uint(rest, OPTIONAL_HEADER_SIZE, 2);
    return (sc_coff){
        bytes, sc_slice(rest, 0, HEADER_SIZE), sc_slice(rest, HEADER_SIZE, optional),
        sc_slice(rest, HEADER_SIZE + optional, sc_uint(rest, SECTION_COUNT, 2) * SC_COFF_SECTION_SIZE)};
}

sc_machine sc_coff_machine(const sc_coff *coff)
{
    uint64_t machine = sc_uint(coff->header, 0, 2);
    return SC_WINDOWS | (machine == MACHINE_X86_64 ? EM_X86_64
                         : machine == MACHINE_X86  ? EM_386 | SC_32_BIT
                                                   : EM_AARCH64);
}

static const char *elf_name(const char *name)
{
    if (sc_equal(name, ".nv_fatb"))
        return ".nv_fatbin";
    return sc_equal(name, ".rdata") ? ".rodata" : name;
}

const char *sc_coff_read_sections(sc_arena *arena, const sc_coff *coff, sc_elf *sections)
{
    *sections = (sc_elf){.machine = sc_coff_machine(coff)};
    if (!coff->sections.data)
        return "it is truncated inside its headers";
    SC_PUSH(arena, sections->sections, {""});
    for (size_t at = 0; at < coff->sections.size; at += SC_COFF_SECTION_SIZE) {
        sc_bytes header = sc_from(coff->sections, at);
        uint64_t flags = sc_uint(header, SECTION_FLAGS, 4), offset = sc_uint(header, RAW_OFFSET, 4),
                 size = offset && !(flags & WITHOUT_DATA) ? sc_uint(header, RAW_SIZE, 4) : 0,
                 in_memory = sc_uint(header, VIRTUAL_SIZE, 4);
        sc_bytes contents = sc_slice(coff->bytes, size ? offset : 0, size);
        if (!contents.data)
            return "a section lies past its end: it is truncated or damaged";
        /* What the file has beyond that is padding. */
        contents.size = in_memory && coff->optional_header.size ? SC_MIN(in_memory, size) : size;
        SC_PUSH(arena, sections->sections,
                {elf_name(sc_dup_n(arena, header.data, SHORT_NAME)), contents,
                 SHF_ALLOC | (flags & EXECUTABLE ? SHF_EXECINSTR : 0) | (flags & COMDAT ? SHF_GROUP : 0),
                 contents.size, SHT_PROGBITS});
    }
    return NULL;
}
