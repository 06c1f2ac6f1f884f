#include "core/loader/library.h"

const char *sc_rule_name(sc_rule rule)
{
    static const char *const names[] = {
        [SC_BY_PATH] = "its path",
        [SC_BY_RESIDENCE] = "this process",
        [SC_BY_PRELOAD] = "LD_PRELOAD",
        [SC_BY_RPATH] = "DT_RPATH",
        [SC_BY_LIBRARY_PATH] = "LD_LIBRARY_PATH",
        [SC_BY_SEARCH_PATH] = "the search path",
        [SC_BY_RUNPATH] = "DT_RUNPATH",
        [SC_BY_PACKAGE] = "its Python package",
        [SC_BY_CACHE] = "ld.so.cache",
        [SC_BY_DEFAULT] = "the default directories",
        [SC_BY_OWN_FOLDER] = "the folder of the DLL that is loaded",
        [SC_BY_PROGRAM_FOLDER] = "the program's folder",
        [SC_BY_SYSTEM32] = "System32",
        [SC_BY_WORKING_FOLDER] = "the current folder",
        [SC_BY_PATH_VARIABLE] = "PATH",
    };
    return names[rule];
}

const char *sc_origin_of(sc_arena *arena, sc_place place, const sc_dso *dso)
{
    bool has_paths = dso->rpath || dso->runpath;
    return sc_dirname(arena, dso->is_program && has_paths ? sc_real_path(arena, place.tree, place.path)
                                                          : place.path);
}

const sc_library *sc_program_at(sc_arena *arena, sc_place place, const sc_file *file)
{
    const sc_dso *dso = file->is.dso;
    return SC_CLONE(arena, sc_library, place, file, dso, sc_origin_of(arena, place, dso), .rule = SC_BY_PATH);
}

sc_strings sc_chain(sc_arena *arena, const sc_library *library)
{
    size_t count = library->depth + 1;
    sc_strings chain = {(const char **)sc_alloc(arena, count, sizeof(const char *)), count, count};
    chain.at[--count] = sc_tidy_path(arena, library->place);
    for (library = library->parent; library; library = library->parent)
        chain.at[--count] = sc_basename(library->place.path);
    return chain;
}

const sc_library *sc_first_defining(sc_libraries scope, const sc_name *name)
{
    SC_EACH (library, scope)
        if (sc_dso_defines((*library)->dso, name))
            return *library;
    return NULL;
}
