#include "core/orc/check.h"

#include "core/report/report.h"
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

const sc_cause *sc_obstacle_in(sc_arena *arena, const sc_resolution *resolution, sc_unit *unit,
                               const sc_link_options *options)
{
    bool foreign = options->left_out == SC_LINK_LEFT_TO_JIT;
    const sc_elf *elf = &unit->object->elf;
    /* JITLink passes over relocations that it cannot read, and leaves every address 0. */
    if (unit->object->has_compact_relocations)
        return &sc_cause_crel_relocations;
    /* The code calls into its own stack, which only the kernel or the loader makes executable. */
    const sc_section *stack = sc_elf_section(elf, ".note.GNU-stack");
    if (stack && (stack->flags & SHF_EXECINSTR))
        return &sc_cause_needs_executable_stack;
    SC_EACH (section, elf->sections)
        if (foreign && sc_is_writable_text(section) && sc_elf_section(elf, ".text") != section)
            return &sc_cause_writable_text_section;
        else if (options->refuses_hooks && sc_section_hook_kind(section))
            return &sc_cause_constructors_outside_lookup;
    /* JITLink would give the bounds of this object's own part of the section. */
    SC_EACH (need, unit->object->needs)
        if (sc_bounds_holder(resolution, need->name, unit) && !sc_defining_unit(resolution, need->name))
            return &sc_cause_section_bounds_across_objects;
    if (unit->object->defines_ifunc)
        return &sc_cause_ifunc_in_object;
    /* These models need a fixed offset from the thread pointer, which only the loader can hand out. */
    if (sc_symbols_referenced(arena, unit, SC_STATIC_TLS_REFERENCE).count)
        return &sc_cause_static_tls_model;
    /* A stock LLJIT links them, and has no storage behind them. */
    return foreign && sc_symbols_referenced(arena, unit, SC_THREAD_LOCAL_REFERENCE).count
               ? &sc_cause_thread_locals_in_stock_lljit
               : NULL;
}
