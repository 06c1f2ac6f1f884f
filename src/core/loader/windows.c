#include "core/loader/open.h"

enum { MOST_FORWARDS = 16 };

bool sc_has_constant_mutexes(const sc_dso *dso)
{
    bool locks = false, initializes = false;
    for (size_t i = 1; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        locks |= symbol.section == SHN_UNDEF && sc_equal(symbol.name, "_Mtx_lock");
        initializes |= symbol.section == SHN_UNDEF && sc_equal(symbol.name, "_Mtx_init_in_situ");
    }
    return locks && !initializes;
}

bool sc_is_older_msvcp(const sc_dso *dso)
{
    return dso->file_version && sc_version_compare(dso->file_version, "14.40") < 0;
}

/* A forwarder's DLL is loaded when an import leads to it. */
static sc_binding bind_import(sc_process *process, sc_opening *opening, sc_library *needer, sc_library *from,
                              const char *text)
{
    sc_arena *arena = process->arena;
    for (int step = 0; step < MOST_FORWARDS; step++) {
        sc_name name = sc_name_of(text, NULL, true);
        if (!sc_dso_defines(from->dso, &name))
            break;
        const char *forward = sc_map_get(&from->dso->forwards, text),
                   *dot = forward ? strrchr(forward, '.') : NULL;
        if (!dot)
            return (sc_binding){.provider = from->place.path, .library = from};
        const char *dll = sc_between(arena, forward, dot);
        dll = strchr(dll, '.') ? dll : sc_format(arena, "%s.dll", dll);
        size_t faults = opening->faults.count;
        from = sc_process_bring_more(process, opening, from, dll);
        if (!from)
            return (sc_binding){.provider = opening->faults.count == faults ? dll : NULL,
                                .kind = SC_FROM_ASSUMED_LIBRARY};
        text = dot + 1;
    }
    SC_PUSH(arena, opening->faults, {SC_NO_SYMBOL, needer, text, .from = from});
    return (sc_binding){0};
}

static bool was_missed(const sc_opening *opening, const char *dll)
{
    SC_EACH (fault, opening->faults)
        if (fault->kind <= SC_BAD_LIBRARY && strcasecmp(fault->name, dll) == 0)
            return true;
    return false;
}

void sc_link_dll(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings)
{
    const sc_dso *dso = library->dso;
    for (size_t i = 1, k = 0; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        const sc_version *dll = symbol.section == SHN_UNDEF ? sc_dso_symbol_version(dso, i) : NULL;
        /* The imports are in the order of their DLLs. */
        while (dll && k < library->dependencies.count && !sc_equal(dso->needed.at[k], dll->file))
            k++;
        if (!dll || k == library->dependencies.count)
            continue;
        sc_library *from = library->dependencies.at[k];
        sc_binding binding = {
            .provider = !from && with_bindings && !was_missed(opening, dll->file) ? dll->file : NULL,
            .kind = SC_FROM_ASSUMED_LIBRARY};
        if (from)
            binding = bind_import(process, opening, library, from, symbol.name);
        if (from && sc_equal(symbol.name, "_Mtx_lock") && sc_is_older_msvcp(from->dso) &&
            sc_has_constant_mutexes(dso))
            SC_PUSH(process->arena, opening->faults, {SC_OLD_RUNTIME, library, dll->file, .from = from});
        binding.name = symbol.name;
        if (with_bindings)
            SC_PUSH(process->arena, opening->bindings, binding);
    }
}
