#include "core/orc/check.h"

#include "core/base/limits.h"
#include "core/orc/loaded.h"
#include "core/orc/plan.h"
#include "core/report/report.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

/* glibc passes these to every initializer, and Rust's std::env::args relies on it. */
typedef void (*initializer)(int argc, char **argv, char **envp);

typedef struct loading {
    const symcheck_request *request;
    symcheck_loaded *loaded;
    sc_arena *arena; /* the loaded's own */
    const sc_resolution *resolution;
    sc_map handles; /* by path */
    void *program;
    SC_VEC(initializer) initializers;
    sc_strings arguments;         /* of this process, and a NULL */
    const char *refused, *reason; /* what dlopen or dlsym did not give, and why */
    const char *link_errors;
} loading;

static void close_library(void *handle)
{
    dlclose(handle);
}

/* The descriptor stays open with the library, so that the loader never meets its name for another. */
static const char *path_for_buffer(sc_arena *arena, sc_bytes bytes)
{
    int file = sc_defer_close(arena, memfd_create("symcheck-module", MFD_CLOEXEC));
    sc_fail_if_exhausted(arena, sc_write_all(file, bytes.data, bytes.size));
    return sc_format(arena, "/proc/self/fd/%d", file);
}

static void *open_library(loading *job, const sc_library *library, int mode)
{
    const char *path = library->place.path;
    void *handle = library->dso->is_program ? job->program : sc_map_get(&job->handles, path);
    if (job->refused || (handle && !(mode & RTLD_GLOBAL)) || library->dso->is_program)
        return handle;
    handle = dlopen(
        library->file->id ? path : path_for_buffer(job->arena, sc_bytes_of(job->arena, library->file)), mode);
    if (!handle) {
        job->refused = path;
        job->reason = sc_dup(job->arena, dlerror());
        return NULL;
    }
    sc_defer(job->arena, close_library, handle);
    sc_map_set(job->arena, &job->handles, path, handle);
    return handle;
}

/* Its threads may outlive the module that used it, as OpenMP's do. */
static void keep_if_it_starts_threads(const sc_library *library)
{
    for (size_t i = 1; i < library->dso->needs_end; i++)
        if (sc_equal(sc_symbol_at(&library->dso->symbols, i).name, "pthread_create"))
            (void)dlopen(library->place.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static void *open_closure(loading *job, const sc_opening *opening, int scope)
{
    /* The loader would not find these by itself, but knows them by name once they are in. */
    for (size_t i = opening->closure.count; i-- > 1;) {
        const sc_library *library = opening->closure.at[i];
        if (!library->parent || library->rule == SC_BY_SEARCH_PATH || library->rule == SC_BY_PACKAGE)
            open_library(job, library, RTLD_LAZY);
    }
    void *handle = open_library(job, opening->root,
                                scope | (job->resolution->search->loader.lazy ? RTLD_LAZY : RTLD_NOW));
    SC_EACH (library, opening->closure)
        keep_if_it_starts_threads(*library);
    return handle;
}

static bool is_of_host(const loading *job, const sc_library *library)
{
    return SC_HOLDS(job->resolution->process->host, library);
}

static bool is_served(const loading *job, const sc_opening *opening, const sc_library *library)
{
    return library == opening->root ? !library->from_start : !is_of_host(job, library);
}

/* Another JIT has its own way to the host's names, and its own order for them. */
static void serve_search_path(loading *job)
{
    const sc_resolution *resolution = job->resolution;
    symcheck_loaded *loaded = job->loaded;
    loaded->serves_host = !job->request->foreign_linker;
    SC_EACH (opening, resolution->opened) {
        SC_PUSH(job->arena, loaded->libraries, open_closure(job, *opening, RTLD_GLOBAL));
        SC_EACH (library, (*opening)->closure) {
            struct link_map *map;
            void *handle = is_served(job, *opening, *library) ? open_library(job, *library, RTLD_LAZY) : NULL;
            if (handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0)
                SC_PUSH(job->arena, loaded->served, map);
        }
    }
    SC_EACH (library, resolution->process->host)
        if (loaded->serves_host)
            SC_PUSH(job->arena, loaded->libraries, open_library(job, *library, RTLD_LAZY));
}

static void open_libraries(loading *job)
{
    const sc_resolution *resolution = job->resolution;
    symcheck_loaded *loaded = job->loaded;
    SC_EACH (opening, resolution->opened)
        open_closure(job, *opening, RTLD_GLOBAL);
    /* A later module serves an earlier one, as in a static link. */
    for (size_t i = resolution->modules.count; i-- > 0;) {
        const sc_opening *opening = resolution->outcomes[i].opening;
        if (!opening)
            continue;
        SC_EACH (binding, opening->bindings)
            if (is_of_host(job, binding->library) && !dlsym(job->program, binding->name))
                open_library(job, binding->library, RTLD_LAZY | RTLD_GLOBAL);
        SC_EACH (binding, opening->bindings)
            if (binding->library && !binding->library->asked_as && binding->library != opening->root)
                open_library(job, binding->library, RTLD_LAZY | RTLD_GLOBAL);
        void *handle = open_closure(job, opening, RTLD_LOCAL);
        SC_EACH (name, handle ? sc_module_exports(job->arena, resolution->modules.at[i]) : (sc_strings){0})
            sc_map_set(job->arena, &loaded->addresses, sc_dup(job->arena, *name), dlsym(handle, *name));
    }
}

static void *address_of(loading *job, const sc_binding *binding)
{
    if (binding->address)
        return binding->address;
    /* The process's own malloc or stdout may not be libc's. */
    void *address =
        !binding->library || is_of_host(job, binding->library) ? dlsym(job->program, binding->name) : NULL;
    void *handle = address || !binding->library ? NULL : open_library(job, binding->library, RTLD_LAZY);
    address = handle ? dlsym(handle, binding->name) : address;
    if (!address && !job->refused) {
        job->refused = binding->provider;
        job->reason = sc_format(job->arena, "it gives no address for %s", binding->name);
    }
    return address;
}

/* Whether the library uses a name of the other, and has no DT_NEEDED to bring that name. */
static bool relies_on(const sc_opening *opening, const sc_opening *other)
{
    SC_EACH (library, opening->closure)
        for (size_t i = 1; !(*library)->from_start && i < (*library)->dso->needs_end; i++) {
            sc_symbol symbol = sc_symbol_at(&(*library)->dso->symbols, i);
            sc_name name = sc_name_of(symbol.name, NULL, true);
            if (!symbol.section && symbol.bind != STB_WEAK && sc_first_defining(other->closure, &name) &&
                !sc_first_defining(opening->closure, &name))
                return true;
        }
    return false;
}

static void open_with_earlier(loading *job, size_t index)
{
    sc_opening *const *opened = job->resolution->opened.at;
    if (sc_map_get(&job->handles, opened[index]->root->place.path))
        return;
    for (size_t i = 0; i < index; i++)
        if (relies_on(opened[index], opened[i]))
            open_with_earlier(job, i);
    open_closure(job, opened[index], RTLD_GLOBAL);
}

/* Opens only the library that defines the name. What the host has is left to the JIT's own link order. */
static void serve_name(loading *job, const sc_binding *binding)
{
    for (size_t i = 0; binding->library && i < job->resolution->opened.count; i++) {
        const sc_opening *opening = job->resolution->opened.at[i];
        if (SC_HOLDS(opening->closure, binding->library) && is_served(job, opening, binding->library)) {
            open_with_earlier(job, i);
            void *address = address_of(job, binding);
            sc_map_set(job->arena, &job->loaded->addresses, sc_dup(job->arena, binding->name), address);
            return;
        }
    }
}

/* The guard's JIT links the members, and runs their hooks. */
static void serve_guard(loading *job)
{
    sc_arena *arena = job->arena;
    const sc_resolution *resolution = job->resolution;
    SC_EACH (binding, resolution->outcomes->bindings)
        serve_name(job, binding);
    sc_plan plan = sc_plan_link(arena, resolution, SC_FOR_GUARD);
    symcheck_module *members = sc_alloc(arena, resolution->units.count, sizeof *members);
    for (size_t i = 0; i + plan.has_support < plan.jit.objects.count; i++) {
        const sc_jit_object *edited = &plan.jit.objects.at[i];
        const sc_object *object = resolution->units.at[edited->unit]->object;
        members[edited->unit] =
            (symcheck_module){sc_dup(arena, object->name), edited->bytes.data, edited->bytes.size};
        SC_EACH (definition, object->definitions)
            sc_map_add(arena, &job->loaded->members, sc_dup(arena, definition->name), &members[edited->unit]);
    }
    SC_EACH (each, plan.hooks) {
        each->shown.member = &members[each->unit];
        SC_PUSH(arena, job->loaded->hooks, each->shown);
    }
}

static void collect_hooks(loading *job, const sc_plan *plan)
{
    SC_EACH (each, plan->hooks) {
        void *function;
        memcpy((void *)&function, plan->jit.wanted.at[each->wanted].address, sizeof function);
        /* .ctors may begin with -1 and end with 0. */
        if (!function || (intptr_t)function == -1)
            continue;
        if (each->shown.is_finalizer)
            SC_PUSH(job->arena, job->loaded->finalizers, (void (*)(void))function);
        else
            SC_PUSH(job->arena, job->initializers, (initializer)function);
    }
}

static void start_thread_storage(loading *job, const sc_plan *plan)
{
    sc_thread_storage *storage = plan->storage;
    SC_EACH (image, storage->images)
        image->address = plan->jit.wanted.at[image->wanted].address;
    /* A thread runs such destructors when it ends, so the loader too never unmaps their code. */
    SC_EACH (given, plan->jit.given)
        job->loaded->stays_mapped |= sc_starts(given->name, "__cxa_thread_atexit");
    SC_EACH (variable, storage->variables) {
        const sc_binding *binding = variable->name ? sc_map_get(&plan->given, variable->name) : NULL;
        variable->library =
            binding && binding->library ? open_library(job, binding->library, RTLD_LAZY) : NULL;
    }
    int error = storage->variables.count ? sc_thread_storage_start(job->arena, storage) : 0;
    if (error) {
        job->refused = job->resolution->modules.at[0]->name;
        job->reason = sc_format(job->arena, "no pthread key is left for its thread-local variables (%s)",
                                sc_error_text(job->arena, error));
    }
}

/* A library has no other way to them. Where /proc is not mounted, the program's name stands alone. */
static sc_strings process_arguments(sc_arena *arena)
{
    sc_strings arguments = {0};
    sc_bytes all = {0};
    (void)sc_file_read(arena, "/proc/self/cmdline", SC_MAX_TEXT_SIZE, SC_COPY_FILE, &all, NULL);
    for (size_t at = 0; at < all.size; at += strlen((const char *)all.data + at) + 1)
        SC_PUSH(arena, arguments, (const char *)all.data + at);
    if (!arguments.count)
        SC_PUSH(arena, arguments, program_invocation_name);
    SC_PUSH(arena, arguments, NULL);
    return arguments;
}

static void link_objects(loading *job)
{
    sc_arena *arena = job->arena;
    sc_plan plan = sc_plan_link(arena, job->resolution, SC_FOR_LOAD);
    SC_EACH (given, plan.jit.given)
        given->address = given->address ?: address_of(job, sc_map_get(&plan.given, given->name));
    size_t own = plan.jit.wanted.count;
    SC_EACH (unit, job->resolution->units)
        SC_EACH (definition, (*unit)->object->definitions)
            if (!definition->is_thread_local)
                SC_PUSH(arena, plan.jit.wanted, {sc_dup(arena, definition->name), NULL});
    job->link_errors = job->refused ? NULL : sc_jit_link(arena, &plan.jit);
    if (job->refused || job->link_errors)
        return;
    for (size_t i = own; i < plan.jit.wanted.count; i++)
        sc_map_set(arena, &job->loaded->addresses, plan.jit.wanted.at[i].name, plan.jit.wanted.at[i].address);
    start_thread_storage(job, &plan);
    collect_hooks(job, &plan);
    if (job->initializers.count)
        job->arguments = process_arguments(arena);
    job->loaded->atexit_owner = plan.has_support ? plan.jit.wanted.at[own - 1].address : NULL;
}

static bool is_for_guard(const symcheck_request *request)
{
    return request->needs_are_missing && !request->module_count && request->needs && *request->needs;
}

static void prepare(loading *job)
{
    job->program = dlopen(NULL, RTLD_LAZY);
    if (!job->program)
        sc_fail(job->arena, sc_out_of_memory);
    sc_defer(job->arena, close_library, job->program);
    for (const symcheck_loaded *const *load = job->request->earlier; load && *load; load++)
        SC_PUSH(job->arena, job->loaded->earlier, (symcheck_loaded *)*load);
    if (is_for_guard(job->request)) {
        serve_guard(job);
        return;
    }
    (job->resolution->modules.count ? open_libraries : serve_search_path)(job);
    if (!job->refused && job->resolution->units.count)
        link_objects(job);
}

static const char *unloadable(sc_arena *arena, const sc_resolution *resolution)
{
    if (resolution->search->loader.abi->machine != SC_NATIVE_MACHINE)
        return sc_format(arena, "the code is for %s", resolution->search->loader.abi->name);
    SC_EACH (unit, resolution->units)
        if ((*unit)->object->timed_out)
            return sc_format(arena, "LLVM needs a longer timeout to compile %s", (*unit)->object->name);
    SC_EACH (module, resolution->modules)
        if ((*module)->names_only || (*module)->file->is.kind == SC_PROGRAM || !(*module)->machine)
            return sc_format(arena, "%s is not an object, an archive, a shared object or LLVM IR",
                             (*module)->name);
    return resolution->units.count && !sc_jit_version() ? "this build of symcheck has no LLVM" : NULL;
}

/* A load that is given up has run nothing of its objects, so there is nothing to finalize. */
static void discard(void *resource)
{
    symcheck_loaded **unfinished = (symcheck_loaded **)resource;
    if (*unfinished)
        sc_arena_release(&(*unfinished)->arena);
    free(*unfinished);
    *unfinished = NULL;
}

sc_load_result sc_load(sc_arena *arena, const sc_resolution *resolution, const symcheck_request *request)
{
    const char *problem = is_for_guard(request) ? NULL : unloadable(arena, resolution);
    if (problem)
        return (sc_load_result){.link = {.cause = &sc_cause_not_loadable_here, .problem = problem}};
    SC_EACH (at, resolution->sources) {
        bool is_named_archive = (*at)->file->is.kind == SC_ARCHIVE && !(*at)->in_directory;
        if (is_named_archive && request->foreign_linker && !resolution->modules.count)
            return (sc_load_result){
                .link = {.cause = &sc_cause_archive_not_served, .library = (*at)->place.path}};
    }
    sc_process_host(resolution->process);
    symcheck_loaded **unfinished = SC_NEW(arena, symcheck_loaded *);
    sc_defer(arena, discard, (void *)unfinished);
    symcheck_loaded *loaded = *unfinished = calloc(1, sizeof *loaded);
    if (!loaded)
        sc_fail(arena, sc_out_of_memory);
    loading job = {request, .loaded = loaded, .arena = &loaded->arena, .resolution = resolution};
    loaded->arena.outer = arena;
    prepare(&job);
    loaded->arena.outer = NULL;
    if (job.refused || job.link_errors) {
        sc_link_result why = {.cause = &sc_cause_dlopen_failed,
                              .problem = sc_dup(arena, job.reason),
                              .library = sc_dup(arena, job.refused)};
        if (!job.refused)
            why = sc_link_failure(arena, resolution, sc_dup(arena, job.link_errors));
        discard((void *)unfinished);
        return (sc_load_result){.link = why};
    }
    *unfinished = NULL;
    loaded->users = 1;
    SC_EACH (earlier, loaded->earlier)
        (*earlier)->users++;
    SC_EACH (function, job.initializers)
        (*function)((int)job.arguments.count - 1, (char **)job.arguments.at, environ);
    return (sc_load_result){loaded};
}
