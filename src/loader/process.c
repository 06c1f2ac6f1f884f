/* Which libraries a process has, and in what order they come in. */
#include "base/limits.h"
#include "loader/loader.h"

#include <dlfcn.h>

sc_library *sc_process_find(const sc_process *process, const sc_file *file)
{
    return sc_map_get(&process->by_file, sc_file_key(process->arena, file));
}

static void enter(sc_process *process, sc_library *library)
{
    sc_map_set(process->arena, &process->by_file, sc_file_key(process->arena, library->file), library);
    if (library->asked_as)
        sc_map_add(process->arena, &process->by_name, library->asked_as, library);
    if (library->dso->soname)
        sc_map_add(process->arena, &process->by_name, library->dso->soname, library);
}

/* A file is loaded once, under however many names. */
static sc_library *admit(sc_process *process, sc_library settings)
{
    sc_library *library = sc_process_find(process, settings.file);
    if (library) {
        if (settings.asked_as)
            sc_map_add(process->arena, &process->by_name, settings.asked_as, library);
        return library;
    }
    library = sc_copy(process->arena, &settings, sizeof settings);
    library->dso = settings.file->is.dso;
    library->depth = settings.parent ? settings.parent->depth + 1 : 0;
    if (library->depth > SC_MAX_DEPENDENCY_DEPTH)
        sc_fail(process->arena, "dependencies are nested more than 1,024 deep");
    SC_PUSH(process->arena, process->loaded, library);
    enter(process, library);
    return library;
}

sc_library *sc_process_add(sc_process *process, sc_place place, const sc_file *file)
{
    return admit(process, (sc_library){.place = place, .file = file, .rule = "its path"});
}

static void note_absence(sc_process *process, sc_opening *opening, sc_library *needer, const char *name,
                         bool unrecorded)
{
    const sc_loader *loader = process->loader;
    sc_assumed assumed = {.name = name, .symbols = "*", .reason = "the snapshot does not record it"};
    if ((loader->assume && loader->assume(loader->context, &assumed)) || unrecorded)
        SC_PUSH(process->arena, opening->assumed, assumed);
    else
        SC_PUSH(process->arena, opening->faults, {.kind = SC_NO_LIBRARY, .needer = needer, .name = name});
}

static sc_library *bring(sc_process *process, sc_opening *opening, sc_library *needer, const char *name)
{
    /* A name with $ORIGIN in it means another file for each needer. */
    const char *key = strchr(name, '$') ? NULL : name;
    sc_library *library = key ? sc_map_get(&process->by_name, key) : NULL;
    if (library)
        return library;
    sc_candidate found;
    const sc_file *file = sc_equal(name, process->loader->elsewhere)
                              ? NULL
                              : sc_locate(process->arena, process->loader, needer, name, &found);
    if (!file || file->is.kind == SC_UNRECORDED)
        note_absence(process, opening, needer, name, file);
    else if (file->is.kind == SC_SHARED || (file->is.dso && !needer))
        return admit(
            process,
            (sc_library){
                .place = found.place, .file = file, .asked_as = key, .rule = found.rule, .parent = needer});
    else
        SC_PUSH(process->arena, opening->faults,
                {.kind = SC_BAD_LIBRARY, .needer = needer, .name = name, .bad = found});
    return NULL;
}

static void include(sc_process *process, sc_libraries *list, sc_library *library)
{
    if (library && library->mark != process->mark) {
        library->mark = process->mark;
        SC_PUSH(process->arena, *list, library);
    }
}

static void complete_closure(sc_process *process, sc_opening *opening)
{
    for (size_t i = 0; i < opening->closure.count; i++) {
        sc_library *library = opening->closure.at[i];
        for (size_t k = 0; k < library->dso->needed.count; k++) {
            if (k == library->dependencies.count)
                SC_PUSH(process->arena, library->dependencies, NULL);
            if (!library->dependencies.at[k])
                library->dependencies.at[k] = bring(process, opening, library, library->dso->needed.at[k]);
            include(process, &opening->closure, library->dependencies.at[k]);
        }
    }
}

/* The loader warns of a preload that it cannot open, and goes on. */
static void include_preloads(sc_process *process, sc_opening *opening)
{
    sc_opening ignored = {0};
    sc_strings names = sc_words(process->arena, process->loader->preload, ": ");
    SC_EACH (name, names) {
        sc_library *library = bring(process, &ignored, opening->root, *name);
        if (library)
            library->rule = "LD_PRELOAD";
        include(process, &opening->closure, library);
    }
}

static void make_global(sc_process *process, sc_libraries libraries)
{
    SC_EACH (library, libraries)
        if (!(*library)->global) {
            (*library)->global = true;
            SC_PUSH(process->arena, process->global, *library);
        }
}

sc_process *sc_process_new(sc_arena *arena, const sc_loader *loader, unsigned how)
{
    sc_process *process = SC_NEW(arena, sc_process);
    *process = (sc_process){.arena = arena, .loader = loader, .mark = 1, .host_loaded = how & SC_AS_PROGRAM};
    if (how & SC_AS_PROGRAM)
        return process;
    /* The host is running, so what it started with is sound. */
    sc_opening start = {0};
    include_preloads(process, &start);
    if (sc_contains(loader->host, SC_LIBC))
        include(process, &start.closure, bring(process, &start, NULL, SC_LIBC));
    complete_closure(process, &start);
    SC_EACH (library, start.closure)
        (*library)->linked = true;
    make_global(process, process->started_with = start.closure);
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
    complete_closure(process, &host);
    return process->host = host.closure;
}

const sc_library *sc_first_defining(sc_libraries scope, const sc_name *name)
{
    SC_EACH (library, scope)
        if (sc_dso_defines((*library)->dso, name))
            return *library;
    return NULL;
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
                                                                       : SC_RESIDENT_RULE;
}

sc_binding sc_process_fallback(sc_process *process, const sc_opening *opening, const sc_name *name)
{
    const sc_loader *loader = process->loader;
    sc_binding binding = {
        .name = name->text, .version = name->version, .library = sc_first_defining(process->peers, name)};
    if (!binding.library)
        binding.library = sc_first_defining(sc_process_host(process), name);
    if (binding.library)
        binding.provider = binding.library->place.path;
    if (!binding.provider && loader->this_process)
        binding.provider = provider_in_this_process(process->arena, name);
    if (!binding.provider && loader->supplier)
        binding.provider = loader->supplier(loader->context, process->arena, name);
    if (!binding.provider && opening)
        SC_EACH (assumed, opening->assumed)
            if (!binding.provider && sc_glob(assumed->symbols, name->text))
                binding.provider = sc_format(process->arena, "%s (assumed)", assumed->name);
    return binding;
}

static void check_interpreter(sc_process *process, sc_opening *opening)
{
    const char *path = opening->root->dso->interpreter;
    if (path)
        bring(process, opening, opening->root, path);
}

static void mark_scope(sc_process *process, sc_opening *opening)
{
    process->mark++;
    opening->scope.count = 0;
    SC_EACH (library, process->global)
        include(process, &opening->scope, *library);
    SC_EACH (library, opening->closure)
        include(process, &opening->scope, *library);
}

/* A failed dlopen leaves nothing behind. */
static void unload_since(sc_process *process, size_t kept)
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

sc_opening *sc_process_open(sc_process *process, sc_place place, const sc_file *file, unsigned how)
{
    sc_opening *opening = SC_NEW(process->arena, sc_opening);
    size_t earlier = process->loaded.count;
    opening->root = sc_process_add(process, place, file);
    process->mark++;
    include(process, &opening->closure, opening->root);
    if (how & SC_AS_PROGRAM) {
        check_interpreter(process, opening);
        include_preloads(process, opening);
    }
    complete_closure(process, opening);
    mark_scope(process, opening);
    SC_EACH (member, opening->closure) {
        bool with_bindings = *member == opening->root && (how & SC_WITH_BINDINGS);
        if ((*member)->linked && !with_bindings)
            continue;
        unsigned mark = process->mark;
        sc_link_library(process, opening, *member, with_bindings);
        /* Bringing the host in has used the marks. */
        if (process->mark != mark)
            mark_scope(process, opening);
    }
    opening->usable = true;
    SC_EACH (fault, opening->faults)
        opening->usable &= fault->at_call && process->loader->lazy;
    if (!opening->usable && !(how & SC_KEEP_BROKEN)) {
        unload_since(process, earlier);
        return opening;
    }
    SC_EACH (member, opening->closure)
        (*member)->linked |= opening->usable;
    if (!(how & SC_KEEP_LOCAL))
        make_global(process, opening->closure);
    return opening;
}
