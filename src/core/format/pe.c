#include "core/format/readers.h"

#include "core/base/limits.h"

#include <inttypes.h>

enum { CHARACTERISTICS = 18, IS_DLL = 0x2000 };
/* In the optional header. */
enum { PE32_PLUS = 0x20b, DIRECTORY_COUNT = 108, DIRECTORIES = 112 };
enum { EXPORTS = 0, IMPORTS = 1, RESOURCES = 2, DELAYED_IMPORTS = 13 };
enum { LONGEST_NAME = 4096, MOST_DLLS = 4096, MOST_EXPORTS = 1 << 16 };

typedef struct image {
    sc_arena *arena;
    sc_bytes header; /* the optional one */
    sc_elf file;
    sc_dso *dso;
    sc_strings symbols; /* as sc_dso_set_symbols takes them */
    size_t text_size;   /* of those: many entries may point at one long name */
    const char *problem;
} image;

/* From that address to the end of its section. */
static sc_bytes at_address(const image *pe, uint64_t address)
{
    SC_EACH (section, pe->file.sections)
        if (address && address >= section->address && address - section->address < section->bytes.size)
            return sc_from(section->bytes, address - section->address);
    return (sc_bytes){0};
}

/* An entry is an address and a size. */
static uint64_t directory(const image *pe, size_t index, size_t field)
{
    bool is_listed = index < sc_uint(pe->header, DIRECTORY_COUNT, 4);
    return is_listed ? sc_uint(pe->header, DIRECTORIES + 8 * index + 4 * field, 4) : 0;
}

static const char *name_at(image *pe, uint64_t address)
{
    sc_bytes text = at_address(pe, address);
    size_t size = text.data ? strnlen((const char *)text.data, SC_MIN(text.size, LONGEST_NAME)) : 0;
    if (!size)
        pe->problem = "a name in its imports or exports lies outside the file";
    if ((pe->text_size += size) > SC_MAX_TEXT_SIZE || pe->symbols.count > SC_MAX_SYMBOLS)
        sc_fail(pe->arena, "a DLL has more than 16,777,216 symbols, or 256 MiB of names");
    return size ? sc_dup_n(pe->arena, text.data, size) : "";
}

static void add_export(image *pe, const char *name, uint64_t address)
{
    SC_PUSH(pe->arena, pe->symbols, sc_format(pe->arena, "T 0 %s", name));
    /* An address inside the table of exports is that of a forwarder's text. */
    if (address - directory(pe, EXPORTS, 0) < directory(pe, EXPORTS, 1))
        sc_map_set(pe->arena, &pe->dso->forwards, name, name_at(pe, address));
}

static void read_exports(image *pe)
{
    enum { BASE = 16, ADDRESS_COUNT = 20, NAME_COUNT = 24, ADDRESSES = 28, NAMES = 32, ORDINALS = 36 };
    sc_bytes table = at_address(pe, directory(pe, EXPORTS, 0)),
             addresses = at_address(pe, sc_uint(table, ADDRESSES, 4)),
             names = at_address(pe, sc_uint(table, NAMES, 4)),
             ordinals = at_address(pe, sc_uint(table, ORDINALS, 4));
    for (uint64_t i = 0; i < SC_MIN(sc_uint(table, ADDRESS_COUNT, 4), MOST_EXPORTS); i++)
        if (sc_uint(addresses, 4 * i, 4))
            add_export(pe, sc_format(pe->arena, "#%" PRIu64, sc_uint(table, BASE, 4) + i),
                       sc_uint(addresses, 4 * i, 4));
    for (uint64_t i = 0; i < sc_uint(table, NAME_COUNT, 4) && !pe->problem; i++)
        add_export(pe, name_at(pe, sc_uint(names, 4 * i, 4)),
                   sc_uint(addresses, 4 * sc_uint(ordinals, 2 * i, 2), 4));
}

static void add_imports(image *pe, const char *dll, sc_bytes entries)
{
    enum { HINT_SIZE = 2, FIRST_VERSION = 2 };
    size_t version = FIRST_VERSION + pe->dso->needed.count;
    SC_PUSH(pe->arena, pe->dso->needed, dll);
    sc_dso_set_version(pe->arena, pe->dso, version, (sc_version){dll, dll});
    for (uint64_t entry; !pe->problem && (entry = sc_uint(entries, 0, 8)); entries = sc_from(entries, 8)) {
        const char *name =
            entry >> 63 ? sc_format(pe->arena, "#%u", (uint16_t)entry) : name_at(pe, entry + HINT_SIZE);
        SC_PUSH(pe->arena, pe->symbols, sc_format(pe->arena, "U %zu %s", version, name));
        sc_limit_symbols(pe->arena, pe->symbols.count);
    }
}

static void read_imports(image *pe)
{
    enum { LOOKUP_TABLE = 0, NAME = 12, ADDRESS_TABLE = 16, SIZE = 20, DELAYED_NAME = 4, DELAYED_SIZE = 32 };
    sc_bytes entry = at_address(pe, directory(pe, IMPORTS, 0));
    for (; sc_uint(entry, NAME, 4) && sc_uint(entry, ADDRESS_TABLE, 4) && !pe->problem;
         entry = sc_from(entry, SIZE)) {
        /* Some linkers leave the first table out. Until the load, the second says the same. */
        sc_bytes entries =
            at_address(pe, sc_uint(entry, sc_uint(entry, LOOKUP_TABLE, 4) ? LOOKUP_TABLE : ADDRESS_TABLE, 4));
        /* The loader skips a DLL from which nothing is imported. */
        if (sc_uint(entries, 0, 8))
            add_imports(pe, name_at(pe, sc_uint(entry, NAME, 4)), entries);
        if (pe->dso->needed.count > MOST_DLLS)
            sc_fail(pe->arena, "a file imports from more than 4,096 DLLs");
    }
    entry = at_address(pe, directory(pe, DELAYED_IMPORTS, 0));
    for (; at_address(pe, sc_uint(entry, DELAYED_NAME, 4)).data && pe->dso->delayed.count < MOST_DLLS;
         entry = sc_from(entry, DELAYED_SIZE))
        SC_PUSH(pe->arena, pe->dso->delayed, name_at(pe, sc_uint(entry, DELAYED_NAME, 4)));
}

/* Resources are a tree of three levels: type, name and language. */
static const char *file_version(const image *pe)
{
    enum { NAMED = 12, NUMBERED = 14, ENTRIES = 16 }; /* in a node */
    enum { VERSION_TYPE = 16, OFFSET_MASK = 0x7fffffff, FIXED_INFO = 40 };
    sc_bytes root = at_address(pe, directory(pe, RESOURCES, 0)), node = {0};
    for (uint64_t i = 0; i < sc_uint(root, NAMED, 2) + sc_uint(root, NUMBERED, 2); i++)
        if (sc_uint(root, ENTRIES + 8 * i, 4) == VERSION_TYPE)
            node = sc_from(root, sc_uint(root, ENTRIES + 8 * i + 4, 4) & OFFSET_MASK);
    for (int level = 0; node.data && level < 2; level++)
        node = sc_from(root, sc_uint(node, ENTRIES + 4, 4) & OFFSET_MASK);
    sc_bytes info = sc_from(at_address(pe, sc_uint(node, 0, 4)), FIXED_INFO);
    if (!sc_begins(info, "\xbd\x04\xef\xfe"))
        return NULL;
    return sc_format(pe->arena, "%u.%u.%u.%u", (unsigned)sc_uint(info, 10, 2), (unsigned)sc_uint(info, 8, 2),
                     (unsigned)sc_uint(info, 14, 2), (unsigned)sc_uint(info, 12, 2));
}

const char *sc_pe_read(sc_arena *arena, sc_bytes bytes, sc_dso *dso)
{
    sc_coff coff = sc_coff_of(bytes);
    image pe = {arena, coff.optional_header, .dso = dso};
    *dso = (sc_dso){coff.machine, .is_program = !(sc_uint(coff.header, CHARACTERISTICS, 2) & IS_DLL)};
    pe.problem = sc_coff_read_sections(arena, &coff, &pe.file);
    if (pe.problem || sc_uint(pe.header, 0, 2) != PE32_PLUS)
        return pe.problem ? pe.problem : "its optional header is damaged";
    read_imports(&pe);
    size_t needs_end = pe.symbols.count + 1;
    read_exports(&pe);
    dso->file_version = file_version(&pe);
    const char *problem = pe.problem ? pe.problem : sc_dso_set_symbols(arena, pe.symbols, true, dso);
    dso->needs_end = needs_end;
    return problem;
}
