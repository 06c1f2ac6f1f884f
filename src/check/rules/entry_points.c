#include "check/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "gpu/images.h"

static sc_strings entries_of(sc_arena *arena, const sc_module *module)
{
    return sc_is_device_code(module->file->is.kind) ? sc_device_entries(arena, &module->file->is)
                                                    : sc_module_exports(arena, module);
}

static void report_missing_entry(symcheck_report *report, sc_modules modules, const char *entry)
{
    sc_arena *arena = report->arena;
    sc_finding *finding =
        sc_report_add(report, &sc_cause_entry_not_defined, SC_FAILS, entry,
                      SC_FACTS({"module", modules.count == 1 ? modules.at[0]->name : NULL}));
    sc_name wanted = sc_name_of(entry, NULL, true);
    sc_strings existing = {0};
    const char *closest = NULL;
    SC_EACH (module, modules) {
        SC_EACH (name, entries_of(arena, *module)) {
            bool is_like =
                strstr(*name, entry) || sc_is_near(*name, entry, (unsigned)SC_MIN(2, strlen(entry) / 3));
            if (is_like && (!closest || strlen(*name) < strlen(closest)))
                closest = *name;
            SC_PUSH(arena, existing, *name);
        }
        const char *problem = sc_why_unbound(arena, (*module)->file, &wanted);
        if (problem)
            sc_set_cause(finding, &sc_cause_entry_not_exported,
                         SC_FACTS({"holder", (*module)->name}, {"problem", problem}));
    }
    sc_add_facts(finding, SC_FACTS({"entries", .list = existing}, {"closest", closest}));
}

static bool any_defines(sc_arena *arena, sc_modules modules, const char *symbol)
{
    SC_EACH (module, modules)
        if (sc_is_device_code((*module)->file->is.kind) ? sc_contains(entries_of(arena, *module), symbol)
                                                        : sc_module_defines(*module, symbol))
            return true;
    return false;
}

static void report_variable(symcheck_report *report, const sc_module *module, const char *entry)
{
    sc_name name = sc_name_of(entry, NULL, true);
    sc_symbol symbol = module->file->is.dso ? sc_dso_definition(module->file->is.dso, &name) : (sc_symbol){0};
    SC_EACH (object, module->objects)
        SC_EACH (definition, (*object)->definitions)
            if (sc_equal(definition->name, entry))
                symbol = sc_symbol_at(&(*object)->elf.symbols, definition->index);
    if (symbol.type == STT_OBJECT)
        sc_report_add(report, &sc_cause_entry_is_data, SC_MAY_FAIL, entry,
                      SC_FACTS({"module", module->name}));
}

void sc_check_entry_points(sc_diagnosis *diagnosis, const char *const *entries)
{
    sc_arena *arena = diagnosis->arena;
    sc_modules modules = diagnosis->resolution->modules;
    /* An executor looks up the very symbol. A JIT's own loader takes a name, and makes the symbol of it. */
    bool is_by_symbol = diagnosis->setup->executor.is_symcheck_load || diagnosis->setup->executor.is_foreign;
    for (; entries && *entries; entries++) {
        bool defined = any_defines(arena, modules, *entries);
        SC_EACH (profile, is_by_symbol ? (sc_profiles){0} : diagnosis->target->profiles)
            SC_EACH (form, (*profile)->entries)
                defined |= any_defines(arena, modules, sc_replace(arena, *form, "{name}", *entries));
        if (!defined)
            report_missing_entry(diagnosis->report, modules, *entries);
        SC_EACH (module, modules)
            report_variable(diagnosis->report, *module, *entries);
    }
}
