#include "core/format/readers.h"

enum { MACHINE_X86 = 0x14c, MACHINE_X86_64 = 0x8664, PE_HEADER_OFFSET = 0x3c };
/* In the file's header. */
enum { SECTION_COUNT = 2, SYMBOL_TABLE = 8, SYMBOL_COUNT = 12, OPTIONAL_HEADER_SIZE = 16, HEADER_SIZE = 20 };
/* In a section's. */
enum { VIRTUAL_SIZE = 8, ADDRESS = 12, RAW_SIZE = 16, RAW_OFFSET = 20, FLAGS = 36, SECTION_SIZE = 40 };
enum { WITHOUT_DATA = 0x80, COMDAT = 0x1000, EXECUTABLE = 0x20000000 };
/* In a symbol. */
enum { VALUE = 8, SECTION = 12, TYPE = 14, CLASS = 16, EXTRA_RECORDS = 17, SYMBOL_SIZE = 18 };
enum { SHORT_NAME = 8, FUNCTION = 0x20, EXTERNAL = 2, WEAK_EXTERNAL = 105 };

sc_coff sc_coff_of(sc_bytes bytes)
{
    sc_bytes rest = bytes;
    if (sc_begins(bytes, "MZ")) {
        rest = sc_from(bytes, sc_uint(bytes, PE_HEADER_OFFSET, 4));
        rest = sc_uint(rest, 0, 4) == ('P' | 'E' << 8) ? sc_from(rest, 4) : (sc_bytes){0};
    } else if (sc_uint(bytes, 0, 2) != MACHINE_X86_64 || sc_uint(bytes, OPTIONAL_HEADER_SIZE, 2)) {
        return (sc_coff){0};
    }
    uint64_t optional = sc_uint(rest, OPTIONAL_HEADER_SIZE, 2), number = sc_uint(rest, 0, 2);
    sc_machine other = number == MACHINE_X86 ? EM_386 | SC_32_BIT : EM_AARCH64;
    sc_coff coff = {SC_WINDOWS | (number == MACHINE_X86_64 ? EM_X86_64 : other), bytes,
                    sc_slice(rest, 0, HEADER_SIZE), sc_slice(rest, HEADER_SIZE, optional),
                    sc_slice(rest, HEADER_SIZE + optional, sc_uint(rest, SECTION_COUNT, 2) * SECTION_SIZE)};
    return coff.header.data ? coff : (sc_coff){0};
}

static const char *elf_name(const char *name)
{
    if (sc_equal(name, ".nv_fatb"))
        return ".nv_fatbin";
    return sc_equal(name, ".rdata") ? ".rodata" : name;
}

const char *sc_coff_read_sections(sc_arena *arena, const sc_coff *coff, sc_elf *sections)
{
    *sections = (sc_elf){.machine = coff->machine};
    if (!coff->sections.data)
        return "it is truncated inside its headers";
    SC_PUSH(arena, sections->sections, {""});
    for (size_t at = 0; at < coff->sections.size; at += SECTION_SIZE) {
        sc_bytes header = sc_from(coff->sections, at);
        uint64_t flags = sc_uint(header, FLAGS, 4), offset = sc_uint(header, RAW_OFFSET, 4),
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
                 contents.size, SHT_PROGBITS, .address = sc_uint(header, ADDRESS, 4)});
    }
    return NULL;
}

static void add_symbol(sc_arena *arena, sc_object *object, sc_bytes symbol, const char *name)
{
    uint64_t section = sc_uint(symbol, SECTION, 2);
    bool is_weak = sc_uint(symbol, CLASS, 1) == WEAK_EXTERNAL;
    /* A weak one names what stands in for it, and a common one has its size as its value. */
    if (section || is_weak || sc_uint(symbol, VALUE, 4)) {
        bool merges = !section || (section < object->elf.sections.count &&
                                   object->elf.sections.at[section].flags & SHF_GROUP);
        SC_PUSH(arena, object->definitions, {name, !merges, sc_uint(symbol, TYPE, 2) == FUNCTION});
        return;
    }
    /* ORC makes the slot that such a name stands for. */
    SC_PUSH(arena, object->needs, {sc_after(name, "__imp_") ?: name});
}

const char *sc_coff_read_object(sc_arena *arena, const sc_coff *coff, sc_object *object)
{
    const char *problem = sc_coff_read_sections(arena, coff, &object->elf);
    uint64_t start = sc_uint(coff->header, SYMBOL_TABLE, 4), count = sc_uint(coff->header, SYMBOL_COUNT, 4);
    sc_bytes symbols = sc_slice(coff->bytes, start, count * SYMBOL_SIZE),
             rest = sc_from(coff->bytes, start + symbols.size),
             names = sc_slice(rest, 0, sc_uint(rest, 0, 4));
    if (problem || !symbols.data || (count && (rest.size < 4 || !names.data)))
        return problem ? problem : "its symbol table lies past its end: it is truncated or damaged";
    sc_limit_symbols(arena, count);
    object->coff = coff->bytes;
    names = sc_string_table(names);
    for (size_t at = 0; at < symbols.size;
         at += SYMBOL_SIZE * (1 + sc_uint(symbols, at + EXTRA_RECORDS, 1))) {
        sc_bytes symbol = sc_from(symbols, at);
        uint64_t class = sc_uint(symbol, CLASS, 1);
        if (class == EXTERNAL || class == WEAK_EXTERNAL)
            add_symbol(arena, object, symbol,
                       sc_uint(symbol, 0, 4) ? sc_dup_n(arena, symbol.data, SHORT_NAME)
                                             : sc_table_string(names, sc_uint(symbol, 4, 4)));
    }
    return NULL;
}
