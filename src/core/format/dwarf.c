#include "core/format/dwarf_types.h"

#include "core/base/limits.h"

#include <dwarf.h>
#include <gelf.h>

enum { MOST_NAMESPACES = 16 };
enum { LANGUAGE_C_PLUS_PLUS_17 = 0x2a, LANGUAGE_C_PLUS_PLUS_20 = 0x2b, LANGUAGE_C17 = 0x2c };

typedef struct reading {
    sc_arena *arena;
    const sc_elf *elf;
    sc_signatures *signatures;
    bool is_cxx;
} reading;

/* libdw would open the further file that a link names, and unpack sections of any size. */
static bool can_be_read(const sc_elf *elf)
{
    uint64_t size = 0;
    SC_EACH (section, elf->sections) {
        if (sc_equal(section->name, ".gnu_debugaltlink") || sc_equal(section->name, ".debug_sup") ||
            sc_starts(section->name, ".zdebug"))
            return false;
        uint64_t unpacked = sc_uint(section->bytes, offsetof(Elf64_Chdr, ch_size), 8);
        if (strstr(section->name, ".debug_"))
            size += SC_MIN(section->flags & SHF_COMPRESSED ? unpacked : section->size, SC_MAX_DWARF_SIZE + 1);
    }
    return sc_elf_section(elf, ".debug_info") && size <= SC_MAX_DWARF_SIZE && !(elf->machine & SC_32_BIT);
}

/* In an object, each offset into another section of the DWARF waits for the linker. */
static void relocate(const sc_elf *elf, Elf *copy, const sc_section *table)
{
    const sc_section *section = &elf->sections.at[table->info];
    Elf_Scn *handle = elf_getscn(copy, table->info);
    if (!sc_starts(section->name, ".debug_") ||
        (section->flags & SHF_COMPRESSED && elf_compress(handle, 0, 0) < 0))
        return;
    Elf_Data *data = elf_getdata(handle, NULL);
    sc_relocations relocations = sc_section_relocations(elf, table);
    for (size_t i = 0; data && i < sc_relocation_count(&relocations); i++) {
        sc_relocation relocation = sc_relocation_at(&relocations, i);
        uint64_t addend = sc_uint(table->bytes, i * sizeof(Elf64_Rela) + offsetof(Elf64_Rela, r_addend), 8);
        uint32_t value = (uint32_t)(sc_symbol_at(&elf->symbols, relocation.symbol).value + addend);
        if (relocation.type == (elf->machine == EM_X86_64 ? R_X86_64_32 : R_AARCH64_ABS32) &&
            sc_has((sc_bytes){data->d_buf, data->d_size}, relocation.offset, sizeof value))
            memcpy((char *)data->d_buf + relocation.offset, &value, sizeof value);
    }
}

static void add_function(const reading *job, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word convention = DW_CC_normal;
    const char *name = dwarf_diename(function),
               *symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    (void)dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute), &convention);
    /* A mangled name holds its types. GCC lists no parameters for what it calls of its own accord, and an
     * optimised copy of a function may have dropped some. */
    if (!name || (symbol && sc_starts(symbol, "_Z")) || sc_starts(name, "__builtin_") ||
        convention != DW_CC_normal || !dwarf_hasattr_integrate(function, DW_AT_external) ||
        dwarf_hasattr_integrate(function, DW_AT_artificial) || dwarf_hasattr(function, DW_AT_abstract_origin))
        return;
    sc_signature signature = sc_signature_of(job->arena, function, job->elf->machine, job->is_cxx);
    Dwarf_Addr address;
    signature.address = dwarf_lowpc(function, &address) == 0 ? address : 0;
    sc_map *known =
        dwarf_hasattr(function, DW_AT_declaration) ? &job->signatures->declared : &job->signatures->defined;
    symbol = sc_dup(job->arena, symbol ? symbol : name);
    sc_signature *earlier = sc_map_get(known, symbol);
    if (!earlier)
        sc_map_set(job->arena, known, symbol, SC_COPY(job->arena, signature));
    else if (sc_signatures_differ(earlier, &signature))
        earlier->classes = "?";
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void add_functions(const reading *job, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(scope, &entry); !end; end = dwarf_siblingof(&entry, &entry))
        if (dwarf_tag(&entry) == DW_TAG_subprogram)
            add_function(job, &entry);
        else if (dwarf_tag(&entry) == DW_TAG_namespace && depth < MOST_NAMESPACES)
            add_functions(job, &entry, depth + 1);
}

/* With line tables alone, a compiler lists its functions without their parameters, and no type. */
static bool has_types(Dwarf_Die *unit)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(unit, &entry); !end; end = dwarf_siblingof(&entry, &entry))
        if (dwarf_hasattr(&entry, DW_AT_type) || dwarf_hasattr(&entry, DW_AT_prototyped))
            return true;
    return false;
}

static void add_unit(reading *job, Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    job->is_cxx = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                  language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
                  language == LANGUAGE_C_PLUS_PLUS_17 || language == LANGUAGE_C_PLUS_PLUS_20;
    bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                language == DW_LANG_C11 || language == LANGUAGE_C17;
    if ((is_c || job->is_cxx) && has_types(unit))
        add_functions(job, unit, 0);
}

static void end_dwarf(void *handle)
{
    dwarf_end(handle);
}

void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures)
{
    if (!can_be_read(elf))
        return;
    /* libelf writes to the header of a section that it unpacks. */
    bool is_changed = false;
    SC_EACH (section, elf->sections)
        is_changed |=
            section->flags & SHF_COMPRESSED || (section->type == SHT_RELA && !(section->flags & SHF_ALLOC));
    sc_bytes bytes = {is_changed ? sc_copy(arena, elf->bytes.data, elf->bytes.size) : elf->bytes.data,
                      elf->bytes.size};
    Elf *handle = sc_libelf_open(arena, bytes);
    SC_EACH (section, elf->sections)
        if (handle && section->type == SHT_RELA && !(section->flags & SHF_ALLOC) &&
            section->info < elf->sections.count && sc_uint(bytes, offsetof(Elf64_Ehdr, e_type), 2) == ET_REL)
            relocate(elf, handle, section);
    Dwarf *dwarf = handle ? dwarf_begin_elf(handle, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return;
    sc_defer(arena, end_dwarf, dwarf);
    reading job = {arena, elf, signatures};
    size_t header;
    for (Dwarf_Off at = 0, next; dwarf_nextcu(dwarf, at, &next, &header, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die unit;
        /* libdw ends the process when an allocation fails. */
        sc_fail_unless_room(arena);
        if (dwarf_offdie(dwarf, at + header, &unit))
            add_unit(&job, &unit);
    }
}
