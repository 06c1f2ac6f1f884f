/* glibc's dynamic loader, from files alone: which libraries come in, and where each name binds. */
#pragma once

#include "format/ldcache.h"
#include "fs/tree.h"

#define SC_LIBC "libc.so.6"
#define SC_SEARCH_PATH_RULE "the search path"
#define SC_RESIDENT_RULE "this process"
#define SC_PACKAGE_RULE "its Python package"

typedef SC_VEC(sc_place) sc_places;

/* A library that is taken to be there without having been seen. */
typedef struct sc_assumed {
    const char *name;
    const char *symbols; /* a pattern for those that it is taken to define */
    const char *reason;
    bool expected; /* its absence is normal here */
    bool is_driver;
} sc_assumed;

/* All that decides a search, so that a fix can be tried on a changed copy. */
typedef struct sc_loader {
    sc_tree *tree;
    const sc_abi *abi;
    sc_ldcache cache;
    sc_strings hwcaps;
    const char *working_directory;
    const char *library_path, *preload; /* LD_LIBRARY_PATH and LD_PRELOAD */
    sc_places library_directories;      /* LIBDIRs */
    sc_places package_directories;      /* what a Python package loads before its extension modules */
    sc_strings host;                    /* names or paths of what the host process has loaded */
    const char *elsewhere;              /* a library of which this machine's copy says nothing; may be NULL */
    bool lazy, this_process;
    /* Who else supplies a name, or NULL; asked last. May be NULL, like the next. */
    const char *(*supplier)(void *context, sc_arena *arena, const sc_name *name);
    /* Whether a library that was not found may be taken to be there. */
    bool (*assume)(void *context, sc_assumed *library);
    void *context;
} sc_loader;

typedef struct sc_library sc_library;
typedef SC_VEC(sc_library *) sc_libraries;

/* One file in a process. */
struct sc_library {
    sc_place place;
    const sc_file *file;
    const sc_dso *dso;
    const char *asked_as; /* the DT_NEEDED name that first brought it */
    const char *rule;     /* what found it: "DT_RUNPATH", "LD_LIBRARY_PATH" */
    sc_library *parent;
    sc_libraries dependencies; /* beside dso->needed; NULL where there is none */
    unsigned depth, mark;
    bool linked; /* its own needs were met */
    bool global;
};

/* One place where a library is looked for. */
typedef struct sc_candidate {
    sc_place place;
    const char *rule;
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

typedef enum { SC_NO_LIBRARY, SC_BAD_LIBRARY, SC_NO_VERSION, SC_NO_SYMBOL } sc_fault_kind;

typedef struct sc_fault {
    sc_fault_kind kind;
    sc_library *needer;
    const char *name; /* of the library, or for SC_NO_SYMBOL of the symbol */
    const char *version;
    const sc_library *from; /* the library that should have had the version */
    sc_candidate bad;       /* for SC_BAD_LIBRARY */
    bool at_call;           /* it fails at the first call, not at load */
} sc_fault;

typedef struct sc_binding {
    const char *name, *version;
    const char *provider;      /* NULL if unresolved */
    const sc_library *library; /* the provider, if it is one */
    const char *via;           /* the archive member that needs it */
    bool at_call;
} sc_binding;
typedef SC_VEC(sc_binding) sc_bindings;

/* The result of one dlopen or execve. */
typedef struct sc_opening {
    sc_library *root;
    sc_libraries closure; /* breadth first */
    sc_libraries scope;   /* where its names were looked up, in order */
    SC_VEC(sc_fault) faults;
    SC_VEC(sc_assumed) assumed;
    sc_bindings bindings; /* of the root, with SC_WITH_BINDINGS */
    bool usable;
} sc_opening;

typedef struct sc_process {
    sc_arena *arena;
    const sc_loader *loader;
    sc_libraries loaded, global;
    sc_libraries started_with; /* LD_PRELOAD and libc */
    sc_libraries peers;        /* the other modules, which count whatever their order */
    sc_libraries host;         /* with their dependencies; see sc_process_host */
    sc_strings absent_host;
    sc_map by_name, by_file;
    unsigned mark;
    bool host_loaded;
} sc_process;

enum {
    SC_AS_PROGRAM = 1, /* execve: no host, and no earlier library */
    SC_WITH_BINDINGS = 2,
    SC_KEEP_LOCAL = 4,  /* later libraries do not see it */
    SC_KEEP_BROKEN = 8, /* a module with faults still offers its names, so that one fault is told once */
};

/* A process that has loaded LD_PRELOAD and libc, or with SC_AS_PROGRAM nothing yet. */
sc_process *sc_process_new(sc_arena *arena, const sc_loader *loader, unsigned how);
/* Makes a library known under its SONAME without linking it. */
sc_library *sc_process_add(sc_process *process, sc_place place, const sc_file *file);
sc_opening *sc_process_open(sc_process *process, sc_place place, const sc_file *file, unsigned how);
/* NULL if the file is not loaded. */
sc_library *sc_process_find(const sc_process *process, const sc_file *file);
/* Adds its faults to the opening, whose scope must be marked. */
void sc_link_library(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);
/* The host's libraries come in last, so that a module's own DT_RUNPATH picks its libstdc++. */
sc_libraries sc_process_host(sc_process *process);
const sc_library *sc_first_defining(sc_libraries scope, const sc_name *name);
/* For a name that no library of the search path has: the host, then the supplier, then what is assumed. */
sc_binding sc_process_fallback(sc_process *process, const sc_opening *opening, const sc_name *name);
