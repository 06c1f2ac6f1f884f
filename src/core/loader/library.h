/* The model of glibc's loader, and of Windows's, works from files alone. This is what its parts share: the
 * settings of a search, and a library as it is in a process.
 *
 *   locate.c    where a library is looked for        process.h   which libraries come in
 *   bind.c      where each symbol binds              refusals.c  what the loader rejects outright
 *   open.h      one dlopen or execve, which puts those together
 *   windows.c   what Windows does in place of the first and the third */
#pragma once

#include "core/format/ldcache.h"
#include "core/fs/tree.h"

#define SC_LIBC "libc.so.6"

/* What made the loader take a file. */
typedef enum sc_rule {
    SC_NO_RULE,
    SC_BY_PATH,
    SC_BY_RESIDENCE, /* this process has it loaded */
    SC_BY_PRELOAD,
    SC_BY_RPATH,
    SC_BY_LIBRARY_PATH,
    SC_BY_SEARCH_PATH,
    SC_BY_RUNPATH,
    SC_BY_PACKAGE, /* a Python package loads it first */
    SC_BY_CACHE,
    SC_BY_DEFAULT,
    /* On Windows. */
    SC_BY_OWN_FOLDER,
    SC_BY_PROGRAM_FOLDER,
    SC_BY_SYSTEM32,
    SC_BY_WORKING_FOLDER,
    SC_BY_PATH_VARIABLE,
} sc_rule;

/* "DT_RUNPATH", "LD_LIBRARY_PATH"; NULL for none. */
const char *sc_rule_name(sc_rule rule);

typedef struct sc_library sc_library;
typedef SC_VEC(sc_library *) sc_libraries;

/* One file in a process. */
struct sc_library {
    sc_place place;
    const sc_file *file;
    const sc_dso *dso;
    const char *origin;   /* what $ORIGIN stands for */
    const char *asked_as; /* the DT_NEEDED name that first brought it */
    sc_rule rule;
    sc_library *parent;
    sc_libraries dependencies; /* beside dso->needed; NULL where there is none */
    unsigned depth, mark;
    size_t bound; /* how many of the modules' needs it meets */
    bool linked;  /* its own needs were met */
    bool global;
    bool is_peer;
    bool from_start; /* it was there before the first dlopen that is checked */
};

/* A program's $ORIGIN is where its file really is; a library's is where it was found. */
const char *sc_origin_of(sc_arena *arena, sc_place place, const sc_dso *dso);
/* For sc_loader's `program`. */
const sc_library *sc_program_at(sc_arena *arena, sc_place place, const sc_file *file);
/* The paths from the file that was opened down to this one. All but the last are bare names. */
sc_strings sc_chain(sc_arena *arena, const sc_library *library);
const sc_library *sc_first_defining(sc_libraries scope, const sc_name *name);

typedef enum {
    SC_FROM_FILE,
    SC_FROM_LINKER,
    SC_FROM_EXECUTOR,
    SC_FROM_THIS_PROCESS,
    SC_FROM_ASSUMED_LIBRARY,
    SC_FROM_ASSUMED_PYTHON, /* there is no interpreter to read */
    SC_FROM_STAND_IN,       /* this machine's libc stands in for another architecture's */
    SC_FROM_REGISTRATION,   /* a library hands the name to the JIT when it is opened */
} sc_provider_kind;

typedef struct sc_binding {
    const char *name, *version;
    const char *provider; /* to show; NULL if unresolved */
    sc_provider_kind kind;
    const sc_library *library; /* the provider, if it is one */
    const char *via;           /* the archive member that needs it */
    bool at_call;
    void *address; /* if the executor has supplied one */
} sc_binding;
typedef SC_VEC(sc_binding) sc_bindings;

/* Why a library is taken to be there without having been seen. */
typedef enum {
    SC_NOT_RECORDED,
    SC_OF_DRIVER,
    SC_OF_OTHER_MACHINE,
    SC_OF_OTHER_WHEEL,
    SC_OF_WINDOWS,
    SC_OF_VISUAL_CXX
} sc_assumption;

typedef struct sc_assumed {
    const char *name;
    sc_assumption why;
    /* The names that it is taken to define; NULL for all. */
    bool (*defines)(const char *library, const char *symbol);
} sc_assumed;

/* A library that the host has opened before the modules. */
typedef struct sc_opened_first {
    sc_place place;
    bool global;
} sc_opened_first;

/* The loader knows nothing of CUDA or of packages. It asks whoever set it up. */
struct sc_setup;
struct sc_target;
typedef struct sc_loader_hooks {
    /* The address that the executor has for a name, which objects take before any library's; or NULL. */
    void *(*address_of)(const struct sc_setup *setup, const char *name);
    /* Who else supplies a name that no library defines. */
    sc_binding (*supply)(const struct sc_setup *setup, sc_arena *arena, const sc_name *name);
    /* Whether a library that was not found may be taken to be there. */
    bool (*assume)(const struct sc_setup *setup, sc_arena *arena, sc_assumed *library);
    /* A library of that name that something will have loaded by its path; the path is NULL if there is none.
     */
    sc_place (*loaded_by_path)(const struct sc_setup *setup, sc_arena *arena, const char *name);
} sc_loader_hooks;

/* All that decides a search, so that a fix can be tried on a changed copy. */
typedef struct sc_loader {
    sc_tree *tree;
    const sc_abi *abi;
    sc_ldcache cache;
    sc_strings hwcaps;
    const char *working_directory;
    const char *library_path, *preload, *tunables; /* LD_LIBRARY_PATH, LD_PRELOAD and GLIBC_TUNABLES */
    sc_places library_directories;                 /* LIBDIRs */
    sc_places package_directories; /* from which Python packages load libraries by their paths */
    const sc_library *program;     /* the host, where it is known; else NULL */
    SC_VEC(sc_opened_first) opened_first;
    sc_strings host;       /* names or paths of what the host process has loaded */
    const char *elsewhere; /* a library of which this machine's copy says nothing; may be NULL */
    /* Whether the target lacks a file that the tree has; may be NULL. */
    bool (*lacks)(sc_arena *arena, const struct sc_target *target, const char *path, bool is_own);
    const struct sc_target *target;
    bool lazy, this_process;
    bool restarted; /* with this_process: it is started anew, so no library is found for being loaded */
    bool binds_now; /* the host opens with RTLD_NOW, so nothing waits for a first call */
    /* On Windows. */
    const char *system32; /* NULL if Windows's own files are not at hand */
    sc_strings path_folders;
    bool searches_path;           /* native code may load it with a plain LoadLibrary */
    const sc_loader_hooks *hooks; /* may be NULL */
    const struct sc_setup *setup;
} sc_loader;

static inline bool sc_is_windows(const sc_loader *loader)
{
    return loader->abi->machine & SC_WINDOWS;
}

/* locate.c: Where the loader looks for a library, after glibc's elf/dl-load.c. */
/* One place where a library is looked for. */
typedef struct sc_candidate {
    sc_place place;
    sc_rule rule;
} sc_candidate;
typedef SC_VEC(sc_candidate) sc_candidates;

/* Every path at which the loader would look for `name`, in order. `needer` may be NULL. */
sc_candidates sc_candidates_for(sc_arena *arena, const sc_loader *loader, const sc_library *needer,
                                const char *name);
/* The first of them that ends the search: a library of the right machine, or a file that breaks the load.
 * NULL if there is none, or SC_UNRECORDED if there may be one. */
const sc_file *sc_locate(sc_arena *arena, const sc_loader *loader, const sc_library *needer, const char *name,
                         sc_candidate *found);
/* The directories of LD_LIBRARY_PATH and the default ones. */
sc_strings sc_system_directories(sc_arena *arena, const sc_loader *loader);
bool sc_is_default_directory(const sc_abi *abi, const char *directory);
