/* The input and the result of resolving: which provider meets each need of the modules. */
#pragma once

#include "core/loader/process.h"
#include "core/resolve/module.h"

typedef SC_VEC(const sc_module *) sc_modules;

typedef struct sc_path_entry {
    sc_place place;
    const char *typed;    /* as it was written */
    const char *origin;   /* "-L", or a variable's name */
    const char *variable; /* the variable that sets this entry, or that would replace it; may be NULL */
    bool files_only;      /* its JIT opens each entry as it stands: no directory, archive or repair */
    bool is_discovered;   /* its JIT finds it by itself */
} sc_path_entry;
typedef SC_VEC(sc_path_entry) sc_search_path;

typedef struct sc_repair {
    const char *slip; /* "has a carriage return at its end"; NULL if none was found */
    sc_strings meant;
} sc_repair;

/* What an entry that does not exist may have been meant to say. */
sc_repair sc_repair_entry(sc_arena *arena, const char *typed, const char *home);

typedef struct sc_search {
    sc_loader loader;
    sc_search_path path;
    sc_compiler compiler;
    sc_strings stub_names;     /* libraries of which an empty-bodied copy is known to ship */
    sc_strings stand_in_stubs; /* paths of stubs that stand for a library of another machine */
    bool supplies_atexit;
    bool takes_registrations; /* the JIT may be MLIR's, which lets a library hand it names */
    bool is_for_guard; /* its JIT may define what an archive's member needs, and asks again if it does not */
    bool opens_everything; /* each library in a directory, needed or not */
    bool faults_only; /* a shared object's bindings are not wanted, so an earlier verdict on it may stand */
} sc_search;

/* An entry of the search path, or a file in one that is a directory. */
typedef struct sc_source {
    const sc_path_entry *entry;
    sc_place place;
    const sc_file *file;
    bool in_directory;
    const char *problem; /* why it cannot serve; completes "it ..." */
    sc_opening *opening; /* once it was opened; a directory's libraries are only when needed */
    bool opening_now;
    sc_archive *archive;
    bool *pulled; /* beside the archive's members */
    size_t bound; /* how many of the modules' needs it met */
} sc_source;

/* What became of one module. */
typedef struct sc_outcome {
    const sc_module *module;
    sc_opening *opening; /* for a shared object or a program */
    sc_process *process;
    sc_bindings bindings;
} sc_outcome;

/* An object in the link: a module's, or an archive member that one pulled in. */
typedef struct sc_unit {
    const sc_object *object;
    sc_outcome *outcome;
    const uint8_t *references; /* see sc_unit_references */
    sc_object *with_uses;      /* its unread IR, once that was read */
    bool pulled;
    sc_map lost; /* its definitions that another unit's displace */
} sc_unit;

/* The definition that a name binds to. */
typedef struct sc_winner {
    sc_unit *unit;
    const sc_definition *definition;
    uint64_t common_size; /* the largest of those that are merged into it */
} sc_winner;

typedef struct sc_clash {
    const char *name, *first, *second;
} sc_clash;
typedef SC_VEC(sc_clash) sc_clashes;

typedef struct sc_resolution {
    sc_arena *arena;
    const sc_search *search;
    sc_modules modules;
    sc_process *process;
    SC_VEC(sc_source *) sources;
    SC_VEC(sc_opening *) opened; /* the search path's usable libraries, in the order of opening */
    sc_outcome *outcomes;        /* beside the modules */
    SC_VEC(sc_unit *) units;
    sc_map definitions; /* name to sc_winner */
    sc_clashes duplicates, shadowed;
    sc_map failures; /* the name of each symbol, library, version or entry that failed */
} sc_resolution;

/* resolve.c: Binds each need of the modules to one provider, reading files only. It reports nothing, so it
 * can be run again on a changed search to try a fix. */
sc_resolution *sc_resolve(sc_arena *arena, const sc_search *search, sc_modules modules);
const uint8_t *sc_unit_references(sc_arena *arena, sc_unit *unit);
bool sc_is_linker_made(const sc_resolution *resolution, const char *name);
/* For __start_NAME and __stop_NAME, a unit that has that section; else NULL. */
const sc_unit *sc_bounds_holder(const sc_resolution *resolution, const char *name, const sc_unit *other_than);
/* The object that defines the name, or NULL. */
const sc_unit *sc_defining_unit(const sc_resolution *resolution, const char *name);

/* sources.c: Turns the entries of the search path into libraries and archives, and opens them. */
void sc_sources_open(sc_resolution *resolution);
/* Opens a directory's libraries for the names that the opening missed. Returns whether any was new. */
bool sc_sources_open_for(sc_resolution *resolution, const sc_opening *opening);
void sc_source_open(sc_resolution *resolution, sc_source *source);
/* Whether the file itself has the name, usable or not. */
bool sc_source_has(sc_resolution *resolution, sc_source *source, const sc_name *name);
bool sc_is_stub(const sc_search *search, const char *path, const sc_file *file);
