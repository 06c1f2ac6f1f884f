#include "core/orc/obstacles.h"

#include "core/resolve/resolve.h"

sc_strings sc_symbols_referenced(sc_arena *arena, sc_unit *unit, unsigned how)
{
    const sc_symbol_table *table = &unit->object->elf.symbols;
    const uint8_t *references = sc_unit_references(arena, unit);
    sc_strings names = {0};
    for (size_t i = 1; references && i < sc_symbol_count(table); i++)
        if (references[i] & how)
            SC_PUSH(arena, names, sc_symbol_at(table, i).name);
    return names;
}

static bool defines_ifunc(const sc_elf *elf)
{
    for (size_t i = 1; i < sc_symbol_count(&elf->symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf->symbols, i);
        if (symbol.type == STT_GNU_IFUNC && symbol.section != SHN_UNDEF)
            return true;
    }
    return false;
}

sc_obstacle sc_obstacle_in(sc_arena *arena, sc_unit *unit, bool foreign)
{
    const sc_elf *elf = &unit->object->elf;
    /* JITLink passes over relocations that it cannot read, and leaves every address 0. */
    if (sc_has_compact_relocations(elf))
        return SC_CREL;
    /* The code calls into its own stack, which only the kernel or the loader makes executable. */
    const sc_section *stack = sc_elf_section(elf, ".note.GNU-stack");
    if (stack && (stack->flags & SHF_EXECINSTR))
        return SC_TRAMPOLINES;
    SC_EACH (section, elf->sections)
        if (foreign && sc_is_writable_text(section) && sc_elf_section(elf, ".text") != section)
            return SC_WRITABLE_TEXT;
    if (defines_ifunc(elf))
        return SC_IFUNC;
    /* These models need a fixed offset from the thread pointer, which only the loader can hand out. */
    if (sc_symbols_referenced(arena, unit, SC_STATIC_TLS_REFERENCE).count)
        return SC_STATIC_TLS_MODEL;
    /* A stock LLJIT links them, and has no storage behind them. */
    return foreign && sc_symbols_referenced(arena, unit, SC_THREAD_LOCAL_REFERENCE).count ? SC_ANY_TLS
                                                                                          : SC_NO_OBSTACLE;
}
