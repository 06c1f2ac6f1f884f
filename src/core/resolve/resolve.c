#include "core/resolve/resolution.h"

#include "core/loader/open.h"

const uint8_t *sc_unit_references(sc_arena *arena, sc_unit *unit)
{
    if (!unit->references && unit->object->elf.bytes.data)
        unit->references = sc_object_references(arena, unit->object, &unit->lost);
    return unit->references;
}

const sc_unit *sc_defining_unit(const sc_resolution *resolution, const char *name)
{
    const sc_winner *found = sc_map_get(&resolution->definitions, name);
    return found ? found->unit : NULL;
}

/* As in ld: a strong definition displaces a weak one, the first of several weak ones wins, and two strong
 * ones clash. */
static void add_unit(sc_resolution *resolution, const sc_object *object, sc_outcome *outcome, bool pulled)
{
    sc_arena *arena = resolution->arena;
    sc_unit *unit = SC_CLONE(arena, sc_unit, object, outcome, .pulled = pulled);
    SC_PUSH(arena, resolution->units, unit);
    sc_winner *own = sc_alloc(arena, object->definitions.count, sizeof *own);
    SC_EACH (symbol, object->definitions) {
        sc_symbol entry = sc_symbol_at(&object->elf.symbols, symbol->index);
        *own = (sc_winner){unit, symbol, entry.section == SC_SECTION_COMMON ? entry.size : 0};
        if (sc_map_add(arena, &resolution->definitions, symbol->name, own++))
            continue;
        sc_winner *earlier = sc_map_get(&resolution->definitions, symbol->name);
        sc_unit *loser = symbol->strong && !earlier->definition->strong ? earlier->unit : unit;
        sc_map_add(arena, &loser->lost, symbol->name, symbol);
        loser->references = NULL;
        earlier->common_size = SC_MAX(earlier->common_size, own[-1].common_size);
        if (symbol->strong && earlier->definition->strong)
            SC_PUSH(arena, resolution->duplicates, {symbol->name, earlier->unit->object->name, object->name});
        else if (symbol->strong)
            *earlier = own[-1];
    }
}

const sc_unit *sc_bounds_holder(const sc_resolution *resolution, const char *name, const sc_unit *other_than)
{
    if (sc_starts(name, "__start_") || sc_starts(name, "__stop_"))
        SC_EACH (unit, resolution->units)
            if (*unit != other_than && sc_elf_section(&(*unit)->object->elf, strchr(name + 2, '_') + 1))
                return *unit;
    return NULL;
}

/* JITLink makes the GOT and the bounds of named sections. The support object of orc/ has the other two, which
 * a static linker takes from crtbegin.o and libc_nonshared.a. */
bool sc_is_linker_made(const sc_resolution *resolution, const char *name)
{
    if (sc_equal(name, "_GLOBAL_OFFSET_TABLE_") || sc_equal(name, "__dso_handle"))
        return true;
    if (sc_is_windows(&resolution->search->loader))
        return false;
    if (sc_equal(name, "atexit"))
        return resolution->search->supplies_atexit;
    return sc_bounds_holder(resolution, name, NULL);
}

/* Only a name that is missing makes it worth reading the functions. */
static bool is_used_in_ir(const sc_resolution *resolution, sc_unit *unit, const char *name)
{
    sc_compiler compiler = resolution->search->compiler;
    compiler.depth = SC_IR_USES;
    if (!unit->with_uses) {
        unit->with_uses = SC_NEW(resolution->arena, sc_object);
        if (compiler.compile(&compiler, resolution->arena, "", unit->object->unread_ir, unit->with_uses))
            *unit->with_uses = *unit->object;
    }
    SC_EACH (need, unit->with_uses->needs)
        if (sc_equal(need->name, name))
            return true;
    return false;
}

static bool is_referenced(sc_resolution *resolution, sc_unit *unit, const sc_object_need *need)
{
    if (unit->object->unread_ir.data)
        return is_used_in_ir(resolution, unit, need->name);
    const uint8_t *references = sc_unit_references(resolution->arena, unit);
    return !references || references[need->index];
}

typedef struct provision {
    sc_binding binding;
    sc_source *source;
} provision;

/* A JIT asks dlsym, which looks through a library's dependencies too. */
static const sc_library *library_in(sc_resolution *resolution, sc_source *source, const sc_name *name)
{
    if (source->in_directory) {
        /* A directory may hold anything, such as a sanitizer's malloc: it does not displace libc. */
        if (!sc_source_has(resolution, source, name) ||
            sc_first_defining(resolution->process->started_with, name))
            return NULL;
        sc_source_open(resolution, source);
    }
    if (!source->opening || !source->opening->usable)
        return NULL;
    /* GetProcAddress does not. */
    sc_libraries scope = source->opening->closure;
    scope.count = sc_is_windows(&resolution->search->loader) ? 1 : scope.count;
    return sc_first_defining(scope, name);
}

static sc_source *archive_in_directory(sc_resolution *resolution, const sc_name *name)
{
    SC_EACH (source, resolution->sources)
        if ((*source)->in_directory && (*source)->file->is.kind == SC_ARCHIVE &&
            sc_source_has(resolution, *source, name) && !(*source)->problem)
            return *source;
    return NULL;
}

static sc_binding supplied(const sc_resolution *resolution, const char *name)
{
    const sc_loader *loader = &resolution->search->loader;
    void *address = loader->hooks ? loader->hooks->address_of(loader->setup, name) : NULL;
    return (sc_binding){name, .provider = address ? "the executor" : NULL, .kind = SC_FROM_EXECUTOR,
                        .address = address};
}

/* MLIR's ExecutionEngine calls this function of a library, which fills a map of names. Only running it would
 * tell which, but it must hold each as a string. */
static sc_binding registered(const sc_resolution *resolution, const char *name)
{
    sc_name hook = sc_name_of("__mlir_execution_engine_init", NULL, true);
    SC_EACH (opening, resolution->opened) {
        const sc_library *library = (*opening)->root;
        sc_bytes bytes = sc_dso_defines(library->dso, &hook) ? sc_bytes_of(resolution->arena, library->file)
                                                             : (sc_bytes){0};
        if (bytes.size && memmem(bytes.data, bytes.size, name, strlen(name) + 1))
            return (sc_binding){name, .provider = library->place.path, .kind = SC_FROM_REGISTRATION};
    }
    return (sc_binding){name};
}

/* With `archives`, the result may be an archive that has yet to give up a member. */
static provision find(sc_resolution *resolution, const sc_name *name, bool archives)
{
    provision found = {supplied(resolution, name->text)};
    if (found.binding.provider)
        return found;
    found.binding = (sc_binding){.name = name->text, .library = sc_peer_defining(resolution->process, name)};
    for (size_t i = 0; i < resolution->sources.count && !found.binding.library; i++) {
        sc_source *source = resolution->sources.at[i];
        if (source->file->is.dso)
            found.binding.library = library_in(resolution, source, name);
        else if (archives && !source->in_directory && !source->problem &&
                 sc_source_has(resolution, source, name))
            return (provision){.source = source};
        if (found.binding.library && found.binding.library->file == source->file)
            found.source = source;
    }
    if (!found.binding.library)
        found.binding.library = sc_first_defining(resolution->process->global, name);
    if (found.binding.library) {
        found.binding.provider = found.binding.library->place.path;
        return found;
    }
    found.binding = sc_process_fallback(resolution->process, NULL, name);
    SC_EACH (opening, resolution->opened)
        if (!found.binding.provider && (*opening)->assumed.count)
            found.binding = sc_process_fallback(resolution->process, *opening, name);
    if (!found.binding.provider && resolution->search->takes_registrations)
        found.binding = registered(resolution, name->text);
    if (!found.binding.provider && archives)
        found.source = archive_in_directory(resolution, name);
    return found;
}

static void pull(sc_resolution *resolution, sc_source *source, const char *name, sc_outcome *outcome)
{
    sc_arena *arena = resolution->arena;
    const sc_archive_member *member = sc_map_get(&source->archive->index, name);
    bool *pulled = &source->pulled[member - source->archive->members.at];
    source->bound++;
    if (*pulled)
        return;
    *pulled = true;
    sc_object *object = SC_NEW(arena, sc_object);
    source->problem =
        sc_member_read(arena, resolution->search->compiler, source->place, source->archive, member, object);
    const sc_abi *abi = resolution->search->loader.abi;
    if (!source->problem && object->elf.machine != abi->machine)
        source->problem = sc_format(arena, "is built for %s, not for %s",
                                    sc_machine_name(arena, object->elf.machine), abi->name);
    if (!source->problem)
        add_unit(resolution, object, outcome, true);
}

static bool is_left_to_jit(const sc_resolution *resolution, const sc_unit *unit)
{
    return resolution->search->is_for_guard && unit->pulled && unit->outcome->module->names_only;
}

/* Before any name is bound, since a member may define what a library has too. Weak needs pull nothing. */
static void pull_members(sc_resolution *resolution)
{
    bool any_archive = false;
    SC_EACH (source, resolution->sources)
        any_archive |= (*source)->file->is.kind == SC_ARCHIVE;
    for (size_t i = 0; any_archive && i < resolution->units.count; i++) {
        sc_unit *unit = resolution->units.at[i];
        SC_EACH (need, unit->object->needs) {
            sc_name name = sc_name_of(need->name, NULL, true);
            if (need->weak || is_left_to_jit(resolution, unit) || sc_defining_unit(resolution, need->name) ||
                sc_is_linker_made(resolution, need->name))
                continue;
            sc_source *source = find(resolution, &name, true).source;
            if (source && source->archive && is_referenced(resolution, unit, need))
                pull(resolution, source, need->name, unit->outcome);
        }
    }
}

static void note_shadowed(sc_resolution *resolution, const sc_source *first, const sc_name *name)
{
    bool later = false;
    SC_EACH (at, resolution->sources) {
        sc_source *source = *at;
        if (later && !source->problem && source->file->is.dso && source->file != first->file &&
            sc_source_has(resolution, source, name))
            SC_PUSH(resolution->arena, resolution->shadowed,
                    {name->text, first->place.path, source->place.path});
        later |= source == first;
    }
}

static sc_binding bind(sc_resolution *resolution, const char *text)
{
    const sc_unit *unit = sc_defining_unit(resolution, text);
    if (unit)
        return (sc_binding){.name = text, .provider = unit->object->name};
    if (sc_is_linker_made(resolution, text))
        return (sc_binding){.name = text, .provider = "the linker", .kind = SC_FROM_LINKER};
    sc_name name = sc_name_of(text, NULL, true);
    provision found = find(resolution, &name, false);
    if (found.source) {
        found.source->bound++;
        note_shadowed(resolution, found.source, &name);
    }
    return found.binding;
}

static void bind_units(sc_resolution *resolution)
{
    sc_arena *arena = resolution->arena;
    sc_map *listed = sc_alloc(arena, resolution->modules.count, sizeof *listed);
    SC_EACH (at, resolution->units) {
        sc_unit *unit = *at;
        sc_map *seen = &listed[unit->outcome - resolution->outcomes];
        SC_EACH (need, unit->object->needs) {
            if (sc_map_get(seen, need->name) || is_left_to_jit(resolution, unit))
                continue;
            sc_binding binding = bind(resolution, need->name);
            if (!binding.provider && (need->weak || !is_referenced(resolution, unit, need)))
                continue;
            binding.via = unit->object->name == unit->outcome->module->name ? NULL : unit->object->name;
            sc_map_add(arena, seen, need->name, need);
            SC_PUSH(arena, unit->outcome->bindings, binding);
        }
    }
}

/* A program starts a process of its own, in which the search path's files stand in for preloads. */
static void open_program(sc_resolution *resolution, sc_outcome *outcome, unsigned how)
{
    outcome->process = sc_process_empty(resolution->arena, resolution->process->loader);
    SC_EACH (source, resolution->sources)
        if (!(*source)->in_directory && !(*source)->problem && (*source)->file->is.kind == SC_SHARED)
            sc_process_add_peer(outcome->process, (*source)->place, (*source)->file);
    SC_EACH (peer, resolution->process->peers)
        if ((*peer)->file->is.kind == SC_SHARED)
            sc_process_add(outcome->process, (*peer)->place, (*peer)->file);
    outcome->opening = sc_process_open(outcome->process, sc_module_place(outcome->module),
                                       outcome->module->file, SC_AS_PROGRAM | how);
}

static void open_module(sc_resolution *resolution, sc_outcome *outcome)
{
    const sc_module *module = outcome->module;
    unsigned how = SC_KEEP_BROKEN | (resolution->search->faults_only ? 0 : SC_WITH_BINDINGS);
    if (module->file->is.kind == SC_PROGRAM)
        open_program(resolution, outcome, how);
    else
        do
            outcome->opening = sc_process_open(resolution->process, sc_module_place(module), module->file,
                                               SC_KEEP_LOCAL | how);
        while (sc_sources_open_for(resolution, outcome->opening));
    outcome->bindings = outcome->opening->bindings;
    SC_EACH (source, resolution->sources)
        SC_EACH (binding, outcome->bindings)
            (*source)->bound += binding->library && binding->library->file == (*source)->file;
}

static void add_faults(sc_resolution *resolution, const sc_opening *opening)
{
    if (opening)
        SC_EACH (fault, opening->faults)
            sc_map_add(resolution->arena, &resolution->failures, sc_fault_name(fault), opening);
}

static void collect_failures(sc_resolution *resolution)
{
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        if (source->in_directory)
            continue;
        add_faults(resolution, source->opening);
        if (source->problem || sc_is_stub(resolution->search, source->place.path, source->file))
            sc_map_add(resolution->arena, &resolution->failures, source->place.path, source);
    }
    for (size_t i = 0; i < resolution->modules.count; i++) {
        add_faults(resolution, resolution->outcomes[i].opening);
        SC_EACH (binding, resolution->outcomes[i].bindings)
            if (binding->library)
                ((sc_library *)binding->library)->bound++;
            else if (!binding->provider)
                sc_map_add(resolution->arena, &resolution->failures, binding->name, binding);
    }
}

/* A directory of the search path is also where its libraries find each other. */
static const sc_loader *loader_with_directories(sc_arena *arena, const sc_search *search)
{
    sc_loader *loader = sc_copy(arena, &search->loader, sizeof *loader);
    loader->library_directories = (sc_places){0};
    SC_EACH (entry, search->path)
        if (!entry->files_only && sc_is_directory(arena, entry->place.tree, entry->place.path))
            SC_PUSH(arena, loader->library_directories, entry->place);
    return loader;
}

sc_resolution *sc_resolve(sc_arena *arena, const sc_search *search, sc_modules modules)
{
    sc_resolution *resolution = SC_CLONE(arena, sc_resolution, arena, search, modules);
    resolution->process = sc_process_new(arena, loader_with_directories(arena, search));
    resolution->outcomes = sc_alloc(arena, modules.count, sizeof(sc_outcome));
    sc_sources_open(resolution);
    for (size_t i = 0; i < modules.count; i++) {
        const sc_module *module = modules.at[i];
        resolution->outcomes[i] = (sc_outcome){.module = module, .process = resolution->process};
        if (module->file->is.dso)
            sc_process_add_peer(resolution->process, sc_module_place(module), module->file);
        SC_EACH (object, module->objects)
            add_unit(resolution, *object, &resolution->outcomes[i], false);
    }
    for (size_t i = 0; i < modules.count; i++)
        if (modules.at[i]->file->is.dso)
            open_module(resolution, &resolution->outcomes[i]);
    pull_members(resolution);
    bind_units(resolution);
    collect_failures(resolution);
    return resolution;
}
