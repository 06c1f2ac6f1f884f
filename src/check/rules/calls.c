#include "check/rules/rules.h"

#include "core/format/readers.h"

/* One object or shared object, of which nothing is read until a call asks for it. */
typedef struct party {
    const char *name;
    const sc_object *object;
    const sc_file *file;
    const sc_elf *elf;
    const sc_signatures *signatures;
} party;

typedef struct call_check {
    symcheck_report *report;
    sc_arena *arena;
    const sc_resolution *resolution;
    sc_map parties; /* by the address of the object or the file */
} call_check;

static party *party_of(call_check *check, const char *name, const sc_object *object, const sc_file *file)
{
    const char *key = sc_address_key(check->arena, object ? (const void *)object : file);
    party *self = SC_MAP_ENTRY(check->arena, &check->parties, key, party);
    if (!self->name)
        *self = (party){name, object, file, object ? &object->elf : NULL, object ? object->signatures : NULL};
    return self;
}

/* A snapshot's library has no sections. */
static const sc_elf *sections_of(sc_arena *arena, party *self)
{
    if (!self->elf) {
        sc_elf *elf = SC_NEW(arena, sc_elf);
        sc_bytes bytes = sc_bytes_of(arena, self->file);
        if (bytes.data && sc_elf_read(arena, bytes, elf))
            *elf = (sc_elf){0};
        self->elf = elf;
    }
    return self->elf;
}

static const sc_signatures *signatures_of(sc_arena *arena, party *self)
{
    if (!self->signatures) {
        sc_signatures *signatures = SC_NEW(arena, sc_signatures);
        sc_read_signatures(arena, sections_of(arena, self), signatures);
        self->signatures = signatures;
    }
    return self->signatures;
}

/* Assembly may give code the type of a variable, so its section has the last word. */
static bool is_data(sc_arena *arena, party *provider, sc_symbol symbol)
{
    if (symbol.type != STT_OBJECT && symbol.type != STT_TLS)
        return false;
    const sc_elf *elf = sections_of(arena, provider);
    return symbol.section == SC_SECTION_COMMON || (symbol.section && symbol.section < elf->sections.count &&
                                                   !(elf->sections.at[symbol.section].flags & SHF_EXECINSTR));
}

static void check_call(call_check *check, party *caller, const sc_binding *binding)
{
    sc_arena *arena = check->arena;
    const sc_winner *winner =
        caller->object ? sc_map_get(&check->resolution->definitions, binding->name) : NULL;
    const sc_unit *unit = winner ? winner->unit : NULL;
    if (!unit && !binding->library)
        return;
    party *provider = unit ? party_of(check, unit->object->name, unit->object, NULL)
                           : party_of(check, binding->library->place.path, NULL, binding->library->file);
    sc_name name = sc_name_of(binding->name, binding->version, caller->object);
    sc_symbol symbol = unit ? sc_symbol_at(&unit->object->elf.symbols, winner->definition->index)
                            : sc_dso_definition(binding->library->dso, &name);
    if (is_data(arena, provider, symbol)) {
        sc_report_add(check->report, &sc_cause_call_to_data, SC_FAILS, caller->name,
                      SC_FACTS({"function", binding->name}, {"provider", provider->name}));
        return;
    }
    const sc_signature *expected = sc_map_get(&signatures_of(arena, caller)->declared, name.text);
    const sc_signature *actual =
        expected ? sc_map_get(&signatures_of(arena, provider)->defined, name.text) : NULL;
    /* In a library, the name may stand for another version of the function, or for its resolver. */
    if (actual && (unit || !actual->address || actual->address == symbol.value) &&
        sc_signatures_differ(expected, actual))
        sc_report_add(check->report, &sc_cause_signatures_differ, SC_FAILS, caller->name,
                      SC_FACTS({"function", binding->name}, {"provider", provider->name},
                               {"called_as", expected->text}, {"defined_as", actual->text}));
}

static void check_unit(call_check *check, sc_unit *unit, const sc_map *bindings)
{
    const sc_object *object = unit->object;
    const uint8_t *references = sc_unit_references(check->arena, unit);
    SC_EACH (need, object->needs) {
        const sc_binding *binding = sc_map_get(bindings, need->name);
        bool is_called = (references && references[need->index] & SC_CALLED) ||
                         (object->signatures && sc_map_get(&object->signatures->declared, need->name));
        if (binding && is_called)
            check_call(check, party_of(check, object->name, object, NULL), binding);
    }
}

static void check_shared_object(call_check *check, const sc_outcome *outcome, const sc_map *bindings)
{
    const sc_module *module = outcome->module;
    const sc_dso *dso = module->file->is.dso;
    /* A directory may hold thousands of libraries, and the DWARF of one may take a second to read. */
    if (check->resolution->search->faults_only && !module->stands_alone)
        return;
    party *caller = party_of(check, module->name, NULL, module->file);
    for (size_t i = 0; i < sc_relocation_count(&dso->plt_relocations); i++) {
        sc_relocation relocation = sc_relocation_at(&dso->plt_relocations, i);
        sc_symbol symbol = sc_symbol_at(&dso->symbols, relocation.symbol);
        if (symbol.section || relocation.type != sc_abi_of(dso->machine)->jump_slot)
            continue;
        const sc_version *version = sc_dso_symbol_version(dso, relocation.symbol);
        sc_name name = sc_name_of(symbol.name, version ? version->name : NULL, false);
        /* A scan keeps no bindings of a shared object. */
        const sc_binding *kept = sc_map_get(bindings, name.text);
        check_call(check, caller,
                   kept ? kept
                        : &(sc_binding){name.text, name.version,
                                        .library = sc_first_defining(outcome->opening->scope, &name)});
    }
}

void sc_check_calls(sc_diagnosis *diagnosis)
{
    const sc_resolution *resolution = diagnosis->resolution;
    call_check check = {diagnosis->report, diagnosis->arena, resolution};
    sc_map *bindings = sc_alloc(check.arena, resolution->modules.count, sizeof *bindings);
    for (size_t i = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        SC_EACH (binding, outcome->bindings)
            sc_map_set(check.arena, &bindings[i], binding->name, binding);
        if (outcome->opening && !sc_is_windows(&resolution->search->loader))
            check_shared_object(&check, outcome, &bindings[i]);
    }
    SC_EACH (unit, resolution->units)
        check_unit(&check, *unit, &bindings[(*unit)->outcome - resolution->outcomes]);
}
