#include "core/format/readers.h"

enum { SHT_COMPACT_RELOCATIONS = 0x40000014 };

const char *sc_object_read(sc_arena *arena, const char *name, sc_bytes bytes, sc_object *object)
{
    *object = (sc_object){.name = name};
    sc_coff coff = sc_coff_of(bytes);
    if (coff.machine)
        return sc_coff_read_object(arena, &coff, object);
    const char *problem = sc_elf_read(arena, bytes, &object->elf);
    if (problem)
        return problem;
    const sc_elf *elf = &object->elf;
    if (!elf->sections.count)
        return "it has no sections";
    SC_EACH (section, elf->sections)
        object->has_compact_relocations |= section->type == SHT_COMPACT_RELOCATIONS;
    for (uint32_t i = 1; i < sc_symbol_count(&elf->symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf->symbols, i);
        if (symbol.section >= elf->sections.count && symbol.section < SC_SECTION_COMMON)
            return "a symbol lies in a section that does not exist";
        object->has_thread_locals |= symbol.type == STT_TLS;
        object->defines_ifunc |= symbol.type == STT_GNU_IFUNC && symbol.section != SHN_UNDEF;
        if (symbol.bind == STB_LOCAL || !*symbol.name)
            continue;
        if (symbol.section == SHN_UNDEF) {
            SC_PUSH(arena, object->needs, {symbol.name, i, symbol.bind == STB_WEAK});
            continue;
        }
        bool is_in_comdat =
            symbol.section < SC_SECTION_COMMON && elf->sections.at[symbol.section].flags & SHF_GROUP;
        bool strong = symbol.bind == STB_GLOBAL && symbol.section != SC_SECTION_COMMON && !is_in_comdat;
        SC_PUSH(arena, object->definitions,
                {symbol.name, strong, symbol.type == STT_FUNC, symbol.type == STT_TLS, i});
    }
    return NULL;
}

bool sc_is_writable_text(const sc_section *section)
{
    return section->flags & SHF_WRITE && sc_equal(section->name, ".text");
}

bool sc_has_bounds(const sc_section *section)
{
    return section->flags & SHF_ALLOC && *section->name && *section->name != '.';
}

sc_hook_kind sc_section_hook_kind(const sc_section *section)
{
    if (!(section->flags & SHF_ALLOC) || !section->bytes.size)
        return SC_NOT_A_HOOK;
    if (section->type == SHT_INIT_ARRAY || section->type == SHT_PREINIT_ARRAY ||
        sc_starts(section->name, ".ctors"))
        return SC_INITIALIZERS;
    return section->type == SHT_FINI_ARRAY || sc_starts(section->name, ".dtors") ? SC_FINALIZERS
                                                                                 : SC_NOT_A_HOOK;
}

typedef struct liveness {
    const sc_elf *elf;
    const sc_map *lost;
    bool *kept;
    SC_VEC(uint32_t) pending; /* with room for all sections */
} liveness;

static void keep(liveness *live, uint32_t section)
{
    if (section && section < live->elf->sections.count && !live->kept[section]) {
        live->kept[section] = true;
        live->pending.at[live->pending.count++] = section;
    }
}

static void keep_symbol(liveness *live, sc_symbol symbol)
{
    if (symbol.bind == STB_LOCAL || !sc_map_get(live->lost, symbol.name))
        keep(live, symbol.section);
}

static void keep_roots(liveness *live)
{
    const sc_elf *elf = live->elf;
    for (size_t i = 1; i < sc_symbol_count(&elf->symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf->symbols, i);
        if (symbol.bind != STB_LOCAL)
            keep_symbol(live, symbol);
    }
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        const sc_section *section = &elf->sections.at[i];
        if (sc_section_hook_kind(section) || (section->flags & SHF_TLS) || sc_has_bounds(section) ||
            sc_equal(section->name, ".eh_frame"))
            keep(live, i);
    }
}

/* The initial-exec and local-exec models. */
static bool is_static_tls(sc_machine machine, uint32_t type)
{
    if (machine == EM_X86_64)
        return type == R_X86_64_TPOFF32 || type == R_X86_64_TPOFF64 || type == R_X86_64_GOTTPOFF;
    return machine == EM_AARCH64 && type >= R_AARCH64_TLSIE_MOVW_GOTTPREL_G1 &&
           type <= R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC;
}

static bool is_call(const sc_elf *elf, sc_relocation relocation, const sc_section *section)
{
    enum { CALL_THROUGH_SLOT = 0x15ff, JUMP_THROUGH_SLOT = 0x25ff };
    if (elf->machine != EM_X86_64)
        return relocation.type == R_AARCH64_CALL26 || relocation.type == R_AARCH64_JUMP26;
    uint64_t opcode =
        relocation.type == R_X86_64_GOTPCRELX ? sc_uint(section->bytes, relocation.offset - 2, 2) : 0;
    return relocation.type == R_X86_64_PLT32 || opcode == CALL_THROUGH_SLOT || opcode == JUMP_THROUGH_SLOT;
}

static uint8_t reference_kind(const sc_elf *elf, sc_relocation relocation, sc_symbol symbol,
                              const sc_section *section)
{
    uint8_t kind = SC_REFERENCED;
    if (section->flags & SHF_EXECINSTR && is_call(elf, relocation, section))
        kind |= SC_CALLED;
    if (relocation.type == (elf->machine == EM_X86_64 ? R_X86_64_PC32 : R_AARCH64_ADR_PREL_PG_HI21))
        kind |= SC_NEAR_REFERENCE;
    if (symbol.type == STT_TLS)
        kind |= SC_THREAD_LOCAL_REFERENCE;
    if (is_static_tls(elf->machine, relocation.type))
        kind |= SC_STATIC_TLS_REFERENCE;
    return kind;
}

/* JITLink drops the sections that no exported symbol reaches, and never looks up what only they need. */
const uint8_t *sc_object_references(sc_arena *arena, const sc_object *object, const sc_map *lost)
{
    const sc_elf *elf = &object->elf;
    if (object->has_compact_relocations)
        return NULL;
    size_t count = elf->sections.count, symbol_count = sc_symbol_count(&elf->symbols);
    uint8_t *references = sc_alloc(arena, symbol_count, 1);
    sc_relocations *relocations_of = sc_alloc(arena, count, sizeof *relocations_of);
    SC_EACH (section, elf->sections) {
        sc_relocations table = sc_section_relocations(elf, section);
        if (table.entries.size)
            relocations_of[section->info] = table;
    }
    liveness live = {
        elf, lost, sc_alloc(arena, count, sizeof(bool)), {sc_alloc(arena, count, sizeof(uint32_t))}};
    keep_roots(&live);
    while (live.pending.count) {
        uint32_t section = live.pending.at[--live.pending.count];
        /* A function keeps its unwind entry, not the other way round. */
        bool unwind = sc_equal(elf->sections.at[section].name, ".eh_frame");
        for (size_t i = 0; i < sc_relocation_count(&relocations_of[section]); i++) {
            sc_relocation relocation = sc_relocation_at(&relocations_of[section], i);
            if (relocation.symbol >= symbol_count)
                continue;
            sc_symbol symbol = sc_symbol_at(&elf->symbols, relocation.symbol);
            references[relocation.symbol] |=
                reference_kind(elf, relocation, symbol, &elf->sections.at[section]);
            if (symbol.section < count &&
                !(unwind && (elf->sections.at[symbol.section].flags & SHF_EXECINSTR)))
                keep_symbol(&live, symbol);
        }
    }
    return references;
}
