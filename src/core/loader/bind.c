#include "core/loader/open.h"

static const sc_library *dependency_named(const sc_library *library, const char *name)
{
    for (size_t k = 0; k < library->dependencies.count; k++)
        if (sc_equal(library->dso->needed.at[k], name))
            return library->dependencies.at[k];
    return NULL;
}

static void check_versions(sc_process *process, sc_opening *opening, sc_library *library)
{
    SC_EACH (version, library->dso->versions) {
        /* A version need names its library, and is checked against that one alone, before any symbol. */
        const sc_library *from =
            version->file && !version->weak ? dependency_named(library, version->file) : NULL;
        /* A library without any versions draws only a warning from the loader. */
        if (from && from->dso->defines_versions && !sc_dso_defines_version(from->dso, version->name))
            SC_PUSH(process->arena, opening->faults,
                    {SC_NO_VERSION, library, version->file, version->name, from});
    }
}

/* Before 2.41, glibc fails an assertion when a versioned name binds in the very library that should carry
 * the version, and that has no version table at all. */
static bool trips_old_loader(const sc_process *process, const sc_library *provider, const sc_library *from)
{
    return provider && provider == from && !provider->dso->version_indices.data &&
           sc_glibc_release(process) < 41;
}

/* Whether the dependencies that once met this one's needs are all here again. That spares a scan from
 * looking up the same large libraries' names for each module that uses them. */
static bool is_known_satisfied(sc_process *process, const sc_library *library)
{
    sc_file *file = (sc_file *)library->file;
    sc_lock(process->arena, &file->arena);
    bool satisfied = file->satisfied;
    sc_unlock(&file->arena);
    if (satisfied)
        SC_EACH (provider, file->satisfied_by) {
            const sc_library *here = sc_process_find(process, *provider);
            if (!here || here->mark != process->mark)
                return false;
        }
    return satisfied;
}

typedef struct linking {
    sc_process *process;
    sc_opening *opening;
    sc_library *library;
    bool with_bindings;
    sc_uses uses;               /* read at the first miss */
    SC_VEC(uint32_t) left_over; /* the needs that its dependencies do not meet */
} linking;

static void remember_satisfied(const linking *job)
{
    /* Files of one tree go away together, so none of the pointers can dangle. */
    const sc_library *library = job->library;
    SC_EACH (dependency, library->dependencies)
        if (*dependency && ((*dependency)->place.tree != library->place.tree || !(*dependency)->file->id))
            return;
    sc_file *file = (sc_file *)library->file;
    sc_arena *own = sc_lock(job->process->arena, &file->arena);
    if (!file->satisfied) {
        file->satisfied_by.count = file->left_over.count = 0;
        SC_APPEND(own, file->left_over, job->left_over);
        SC_EACH (dependency, library->dependencies)
            if (*dependency)
                SC_PUSH(own, file->satisfied_by, (*dependency)->file);
        file->satisfied = true;
    }
    sc_unlock(own);
}

static uint8_t use_of(linking *job, size_t index)
{
    if (!job->uses.at)
        job->uses = sc_dso_uses(job->process->arena, job->library->dso);
    return index < job->uses.count ? job->uses.at[index] : 0;
}

static void link_symbol(linking *job, size_t index, sc_symbol symbol)
{
    sc_arena *arena = job->process->arena;
    sc_libraries scope = job->opening->scope;
    const sc_version *version = sc_dso_symbol_version(job->library->dso, index);
    sc_name name = sc_name_of(symbol.name, version ? version->name : NULL, false);
    /* The first definition in the scope wins, weak or not. A program's copy relocation skips the program. */
    size_t at = 0;
    while (at < scope.count &&
           (!sc_dso_defines(scope.at[at]->dso, &name) || (symbol.section && scope.at[at] == job->library)))
        at++;
    sc_binding binding = {.name = name.text, .version = name.version};
    /* A weak need that nothing meets is address 0. */
    if (at == scope.count && symbol.bind == STB_WEAK)
        return;
    /* The next process will have its dependencies again, but may lack any other provider. */
    if (at == scope.count || !SC_HOLDS(job->library->dependencies, scope.at[at]))
        SC_PUSH(arena, job->left_over, (uint32_t)index);
    if (at < scope.count) {
        binding.library = scope.at[at];
        binding.provider = binding.library->place.path;
    } else {
        binding = sc_process_fallback(job->process, job->opening, &name);
        /* The loader looks up only what a relocation uses. Finding that out reads them all. */
        if ((!binding.provider || job->with_bindings) && !use_of(job, index))
            return;
    }
    bool unversioned = binding.library && !binding.library->dso->version_indices.data;
    const sc_library *from = version && version->file && (!binding.provider || unversioned)
                                 ? dependency_named(job->library, version->file)
                                 : NULL;
    if (!binding.provider) {
        /* Only a call through the PLT can wait, and only where the library is not opened with RTLD_NOW. */
        binding.at_call = !(use_of(job, index) & SC_USED_AT_LOAD) && !job->process->loader->binds_now;
        SC_PUSH(arena, job->opening->faults,
                {SC_NO_SYMBOL, job->library, name.text, name.version, from, .at_call = binding.at_call});
    } else if (trips_old_loader(job->process, binding.library, from) && use_of(job, index)) {
        SC_PUSH(arena, job->opening->faults,
                {SC_NO_VERSION, job->library, version->file, name.version, from});
    }
    if (job->with_bindings)
        SC_PUSH(arena, job->opening->bindings, binding);
}

/* Only then can a need that is met still fail; see trips_old_loader. */
static bool lacks_version_table(const sc_library *library)
{
    SC_EACH (version, library->dso->versions) {
        const sc_library *from = version->file ? dependency_named(library, version->file) : NULL;
        if (from && !from->dso->version_indices.data)
            return true;
    }
    return false;
}

void sc_link_library(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings)
{
    const sc_dso *dso = library->dso;
    linking job = {process, opening, library, with_bindings};
    check_versions(process, opening, library);
    if (!with_bindings && !lacks_version_table(library) && is_known_satisfied(process, library)) {
        SC_EACH (index, library->file->left_over)
            link_symbol(&job, *index, sc_symbol_at(&dso->symbols, *index));
        return;
    }
    for (size_t i = 1; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        bool needed = symbol.section == SHN_UNDEF || (dso->is_program && (use_of(&job, i) & SC_USED_AS_COPY));
        if (needed && symbol.bind != STB_LOCAL && *symbol.name)
            link_symbol(&job, i, symbol);
    }
    remember_satisfied(&job);
}
