#include "core/orc/check.h"

const char *sc_plan_object_name(sc_arena *arena, size_t index)
{
    return sc_format(arena, "<object %zu>", index);
}

/* The plan numbers its objects, so that no path is in the text that is searched here. */
static const sc_unit *unit_named_in(sc_arena *arena, const sc_resolution *resolution, const char *errors)
{
    for (size_t i = 0; i < resolution->units.count; i++)
        if (strstr(errors, sc_plan_object_name(arena, i)))
            return resolution->units.at[i];
    return resolution->units.count == 1 ? resolution->units.at[0] : NULL;
}

static const sc_cause *cause_named_in(const char *errors)
{
    if (sc_starts(errors, "In graph ") && strstr(errors, " is out of range of "))
        return &sc_cause_32_bit_addresses;
    if (sc_starts(errors, "Missing definitions in module"))
        return &sc_cause_unsupported_symbol;
    return strcasestr(errors, "unsupported ") ? &sc_cause_unsupported_relocation : &sc_cause_object_damaged;
}

sc_link_result sc_link_failure(sc_arena *arena, const sc_resolution *resolution, const char *errors)
{
    sc_link_result result = {SC_LINK_REFUSED, cause_named_in(errors),
                             unit_named_in(arena, resolution, errors), errors};
    for (size_t i = 0; i < resolution->units.count; i++)
        result.problem = sc_replace(arena, result.problem, sc_plan_object_name(arena, i),
                                    resolution->units.at[i]->object->name);
    return result;
}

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

/* What in an object keeps a JIT from linking it, or the code from running; NULL if nothing does.
 * JITLink passes some of these, and the code then crashes. */
static const sc_cause *obstacle_in(sc_arena *arena, const sc_resolution *resolution, sc_unit *unit,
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

static sc_link_state readiness(const sc_resolution *resolution, const sc_link_options *options)
{
    if (options->left_out != SC_LINKED)
        return options->left_out;
    if (!sc_jit_version())
        return SC_LINK_NO_LLVM;
    if ((resolution->search->loader.abi->machine | SC_WINDOWS) != (SC_NATIVE_MACHINE | SC_WINDOWS))
        return SC_LINK_OTHER_MACHINE;
    SC_EACH (unit, resolution->units)
        if ((*unit)->object->timed_out)
            return SC_LINK_TIMED_OUT;
    SC_EACH (module, resolution->modules)
        if ((*module)->names_only)
            return SC_LINK_NO_CODE;
    for (size_t i = 0; i < resolution->modules.count; i++)
        SC_EACH (binding, resolution->outcomes[i].bindings)
            if (!binding->provider && !resolution->outcomes[i].opening)
                return SC_LINK_UNRESOLVED;
    return resolution->duplicates.count ? SC_LINK_DUPLICATES : SC_LINKED;
}

sc_link_result sc_link_check(sc_arena *arena, const sc_resolution *resolution, const sc_link_options *options)
{
    sc_link_state state = resolution->units.count ? readiness(resolution, options) : SC_LINK_NO_CODE;
    if (state == SC_LINKED || state == SC_LINK_LEFT_TO_LOAD || state == SC_LINK_LEFT_TO_JIT)
        SC_EACH (unit, resolution->units) {
            const sc_cause *obstacle = obstacle_in(arena, resolution, *unit, options);
            if (obstacle)
                return (sc_link_result){SC_LINK_REFUSED, obstacle, *unit};
        }
    if (state != SC_LINKED)
        return (sc_link_result){state};

    sc_subprocess_result answer = sc_isolated_link(arena, &options->isolation, resolution);
    if (!answer.started)
        return (sc_link_result){SC_LINK_NO_PROCESS, .problem = answer.failure};
    if (answer.timed_out)
        return (sc_link_result){SC_LINK_TIMED_OUT};
    if (answer.failure)
        return sc_link_failure(arena, resolution, sc_format(arena, "LLVM %s", answer.failure));
    return answer.output.size ? sc_link_failure(arena, resolution, (const char *)answer.output.data)
                              : (sc_link_result){SC_LINKED};
}
