#include "core/loader/process.h"

#include "core/base/limits.h"
#include "core/knowledge/tables.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Up to here, asking each peer costs less than reading all their names. */
enum { FEW_PEERS = 256 };

const char *sc_fault_name(const sc_fault *fault)
{
    return fault->kind == SC_NO_VERSION ? fault->version : fault->name;
}

sc_library *sc_process_find(const sc_process *process, const sc_file *file)
{
    return sc_map_get(&process->by_file, sc_address_key(process->arena, file));
}

/* The loader matches a DT_NEEDED against the names and SONAMEs of what is loaded, before it searches. */
static void enter(sc_process *process, sc_library *library)
{
    sc_map_set(process->arena, &process->by_file, sc_address_key(process->arena, library->file), library);
    /* Windows knows a DLL by its file's name, however it was loaded. */
    const char *name = sc_is_windows(process->loader)
                           ? sc_lower_case(process->arena, sc_basename(library->place.path))
                           : library->asked_as;
    if (name)
        sc_map_add(process->arena, &process->by_name, name, library);
    if (library->dso->soname)
        sc_map_add(process->arena, &process->by_name, library->dso->soname, library);
}

/* A file is loaded once, under however many names. */
static sc_library *admit(sc_process *process, sc_library settings)
{
    sc_library *library = sc_process_find(process, settings.file);
    if (library && settings.asked_as)
        sc_map_add(process->arena, &process->by_name, settings.asked_as, library);
    if (library)
        return library;
    library = SC_COPY(process->arena, settings);
    library->dso = settings.file->is.dso;
    if (!library->origin)
        library->origin = sc_origin_of(process->arena, library->place, library->dso);
    library->depth = settings.parent ? settings.parent->depth + 1 : 0;
    if (library->depth > SC_MAX_DEPENDENCY_DEPTH)
        sc_fail(process->arena, "dependencies are nested more than 1,024 deep");
    SC_PUSH(process->arena, process->loaded, library);
    enter(process, library);
    return library;
}

sc_library *sc_process_add(sc_process *process, sc_place place, const sc_file *file)
{
    return admit(process, (sc_library){.place = place, .file = file, .rule = SC_BY_PATH});
}

void sc_process_add_peer(sc_process *process, sc_place place, const sc_file *file)
{
    sc_library *peer = sc_process_add(process, place, file);
    peer->is_peer = true;
    SC_PUSH(process->arena, process->peers, peer);
}

static void index_peers(sc_process *process)
{
    for (; process->indexed_peers < process->peers.count; process->indexed_peers++) {
        const sc_dso *dso = process->peers.at[process->indexed_peers]->dso;
        const size_t *place = SC_COPY(process->arena, process->indexed_peers);
        for (size_t i = 1, count = sc_dso_symbol_count(dso); i < count; i++) {
            sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
            if (sc_symbol_is_export(symbol))
                sc_map_add(process->arena, &process->first_peer, symbol.name, place);
        }
    }
}

const sc_library *sc_peer_defining(sc_process *process, const sc_name *name)
{
    sc_libraries peers = process->peers;
    if (peers.count <= FEW_PEERS)
        return sc_first_defining(peers, name);
    index_peers(process);
    /* The first that has the name may have it in another version. */
    const size_t *first = sc_map_get(&process->first_peer, name->text);
    return first ? sc_first_defining((sc_libraries){peers.at + *first, peers.count - *first}, name) : NULL;
}

static void note_absence(sc_process *process, sc_opening *opening, sc_library *needer, const char *name,
                         bool unrecorded)
{
    const sc_loader *loader = process->loader;
    sc_assumed assumed = {name, unrecorded && sc_is_windows(loader) ? SC_OF_WINDOWS : SC_NOT_RECORDED};
    if ((loader->hooks && loader->hooks->assume(loader->setup, process->arena, &assumed)) || unrecorded)
        SC_PUSH(process->arena, opening->assumed, assumed);
    else
        SC_PUSH(process->arena, opening->faults, {.kind = SC_NO_LIBRARY, .needer = needer, .name = name});
}

static sc_library *bring(sc_process *process, sc_opening *opening, sc_library *needer, const char *name)
{
    /* A name with $ORIGIN in it means another file for each needer. */
    const char *key = strchr(name, '$') ? NULL : name;
    bool is_windows = sc_is_windows(process->loader);
    if (is_windows)
        key = sc_lower_case(process->arena, name);
    sc_library *library = key ? sc_map_get(&process->by_name, key) : NULL;
    /* A part of Windows itself is never looked for. */
    if (library || (is_windows && sc_get(sc_windows_row(process->arena, name), "of")))
        return library;
    sc_candidate found;
    const sc_file *file = sc_equal(name, process->loader->elsewhere)
                              ? NULL
                              : sc_locate(process->arena, process->loader, needer, name, &found);
    /* The kernel has mapped the loader, so it is not searched for. libc names it as a program does. */
    const char *interpreter = needer ? needer->dso->interpreter : NULL;
    if (!file && interpreter && !strchr(name, '/') && sc_equal(sc_basename(interpreter), name))
        file = sc_locate(process->arena, process->loader, needer, interpreter, &found);
    if (!file || file->is.kind == SC_UNRECORDED)
        note_absence(process, opening, needer, name, file);
    else if (file->is.kind == SC_SHARED || (file->is.dso && (!needer || is_windows)))
        return admit(process, (sc_library){found.place, file, .asked_as = key, found.rule, .parent = needer});
    else
        SC_PUSH(process->arena, opening->faults, {SC_BAD_LIBRARY, needer, name, .bad = found});
    return NULL;
}

static void include(sc_process *process, sc_libraries *list, sc_library *library)
{
    if (library && library->mark != process->mark) {
        library->mark = process->mark;
        SC_PUSH(process->arena, *list, library);
    }
}

/* Breadth first, as _dl_map_object_deps does; that order is also the order of symbol lookup. */
static void complete_closure(sc_process *process, sc_opening *opening, size_t first)
{
    for (size_t i = first; i < opening->closure.count; i++) {
        sc_library *library = opening->closure.at[i];
        for (size_t k = 0; k < library->dso->needed.count; k++) {
            if (k == library->dependencies.count)
                SC_PUSH(process->arena, library->dependencies, NULL);
            if (!library->dependencies.at[k])
                library->dependencies.at[k] = bring(process, opening, library, library->dso->needed.at[k]);
            include(process, &opening->closure, library->dependencies.at[k]);
        }
        /* An auxiliary filter's library is loaded if it is there, and not missed if it is not. */
        SC_EACH (name, library->dso->auxiliary)
            include(process, &opening->closure, bring(process, &(sc_opening){0}, library, *name));
    }
}

sc_library *sc_process_bring_more(sc_process *process, sc_opening *opening, sc_library *needer,
                                  const char *name)
{
    sc_library *library = bring(process, opening, needer, name);
    size_t first = opening->closure.count;
    include(process, &opening->closure, library);
    complete_closure(process, opening, first);
    return library;
}

/* The loader warns of a preload that it cannot open, and goes on. */
static void include_preloads(sc_process *process, sc_opening *opening)
{
    sc_opening ignored = {0};
    SC_EACH (name, sc_words(process->arena, process->loader->preload, ": ")) {
        sc_library *library = bring(process, &ignored, opening->root, *name);
        if (library)
            library->rule = SC_BY_PRELOAD;
        include(process, &opening->closure, library);
    }
}

void sc_process_make_global(sc_process *process, sc_libraries libraries)
{
    SC_EACH (library, libraries)
        if (!(*library)->global) {
            (*library)->global = true;
            SC_PUSH(process->arena, process->global, *library);
        }
}

void sc_process_bring_closure(sc_process *process, sc_opening *opening, bool is_program)
{
    process->mark++;
    include(process, &opening->closure, opening->root);
    /* The kernel maps PT_INTERP; preloads come after the program and before what it needs. */
    if (is_program && opening->root->dso->interpreter)
        bring(process, opening, opening->root, opening->root->dso->interpreter);
    if (is_program)
        include_preloads(process, opening);
    complete_closure(process, opening, 0);
}

sc_process *sc_process_empty(sc_arena *arena, const sc_loader *loader)
{
    return SC_CLONE(arena, sc_process, arena, loader, .mark = 1, .host_loaded = true);
}

sc_process *sc_process_new(sc_arena *arena, const sc_loader *loader)
{
    sc_process *process = sc_process_empty(arena, loader);
    process->host_loaded = false;
    sc_opening start = {0};
    if (loader->program)
        include(process, &start.closure, start.root = admit(process, *loader->program));
    include_preloads(process, &start);
    if (!loader->program && sc_contains(loader->host, SC_LIBC))
        include(process, &start.closure, bring(process, &start, NULL, SC_LIBC));
    complete_closure(process, &start, 0);
    /* The host is running, so what it started with is sound. */
    SC_EACH (library, start.closure)
        (*library)->linked = (*library)->from_start = true;
    sc_process_make_global(process, process->started_with = start.closure);

    SC_EACH (first, loader->opened_first) {
        const sc_file *file = sc_open(arena, first->place.tree, first->place.path);
        if (file->is.kind != SC_SHARED)
            continue;
        sc_opening opening = {.root = sc_process_add(process, first->place, file)};
        opening.root->rule = SC_BY_PACKAGE;
        sc_process_bring_closure(process, &opening, false);
        if (first->global)
            sc_process_make_global(process, opening.closure);
    }
    return process;
}

sc_libraries sc_process_host(sc_process *process)
{
    if (process->host_loaded)
        return process->host;
    process->host_loaded = true;
    process->mark++;
    sc_opening host = {0};
    SC_EACH (name, process->loader->host) {
        sc_library *library = bring(process, &host, NULL, *name);
        if (!library && !sc_equal(*name, process->loader->elsewhere))
            SC_PUSH(process->arena, process->absent_host, *name);
        include(process, &host.closure, library);
    }
    complete_closure(process, &host, 0);
    return process->host = host.closure;
}

/* Only the global scope: RTLD_DEFAULT would add what symcheck itself is linked with. */
static const char *provider_in_this_process(sc_arena *arena, const sc_name *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program)
        return NULL;
    void *address = name->version ? dlvsym(program, name->text, name->version) : dlsym(program, name->text);
    dlclose(program);
    Dl_info info;
    if (!address)
        return NULL;
    return dladdr(address, &info) && info.dli_fname && *info.dli_fname ? sc_dup(arena, info.dli_fname)
                                                                       : sc_rule_name(SC_BY_RESIDENCE);
}

sc_binding sc_process_fallback(sc_process *process, const sc_opening *opening, const sc_name *name)
{
    const sc_loader *loader = process->loader;
    const sc_library *library = sc_peer_defining(process, name);
    if (!library)
        library = sc_first_defining(sc_process_host(process), name);
    sc_binding found = {.provider = library ? library->place.path : NULL, .library = library};
    if (!found.provider && loader->this_process &&
        (found.provider = provider_in_this_process(process->arena, name)))
        found.kind = SC_FROM_THIS_PROCESS;
    if (!found.provider && loader->hooks)
        found = loader->hooks->supply(loader->setup, process->arena, name);
    for (size_t i = 0; !found.provider && opening && i < opening->assumed.count; i++) {
        const sc_assumed *assumed = &opening->assumed.at[i];
        if (!assumed->defines || assumed->defines(assumed->name, name->text))
            found = (sc_binding){.provider = sc_format(process->arena, "%s (assumed)", assumed->name),
                                 SC_FROM_ASSUMED_LIBRARY};
    }
    found.name = name->text;
    found.version = name->version;
    return found;
}

/* The global scope comes before a library's own dependencies, which is how a preload interposes. */
void sc_process_mark_scope(sc_process *process, sc_opening *opening)
{
    process->mark++;
    opening->scope.count = 0;
    SC_EACH (library, process->global)
        include(process, &opening->scope, *library);
    SC_EACH (library, opening->closure)
        include(process, &opening->scope, *library);
}

void sc_process_unload(sc_process *process, size_t kept)
{
    process->loaded.count = kept;
    process->by_name = process->by_file = (sc_map){0};
    process->host_loaded = false;
    process->absent_host.count = 0;
    SC_EACH (library, process->loaded) {
        enter(process, *library);
        if (!(*library)->linked)
            (*library)->dependencies = (sc_libraries){0};
    }
}

unsigned sc_glibc_release(const sc_process *process)
{
    const sc_library *libc = sc_map_get(&process->by_name, SC_LIBC);
    unsigned newest = 0;
    for (size_t i = 0; libc && i < libc->dso->versions.count; i++)
        newest = SC_MAX(
            newest, (unsigned)strtoul(sc_after(libc->dso->versions.at[i].name, "GLIBC_2.") ?: "", NULL, 10));
    return newest;
}
