/* Which libraries a process has, and in what order they come in. */
#pragma once

#include "core/loader/library.h"

typedef enum {
    SC_NO_LIBRARY,
    SC_BAD_LIBRARY,
    SC_NO_VERSION,
    SC_NO_SYMBOL,
    /* The loader refuses `needer` itself; see refusals.c. */
    SC_NOEXEC_MOUNT,
    SC_BAD_HEADER,
    SC_MISALIGNED,
    SC_NO_DLOPEN,
    SC_EXECUTABLE_STACK,
    SC_ISA_LEVEL,
    SC_UNMARKED_RELR,
    SC_STALE_VERSION_NEED,
    SC_STATIC_TLS,
    SC_OLD_RUNTIME, /* it crashes in the msvcp140.dll that it gets; see windows.c */
} sc_fault_kind;

typedef struct sc_fault {
    sc_fault_kind kind;
    sc_library *needer;
    const char *name; /* of the library, or for SC_NO_SYMBOL of the symbol */
    const char *version;
    const sc_library *from; /* the library that should have had the version */
    sc_candidate bad;       /* for SC_BAD_LIBRARY */
    bool at_call;           /* it fails at the first call, not at load */
} sc_fault;

/* The name of what is lacking: the library, the version or the symbol. */
const char *sc_fault_name(const sc_fault *fault);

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
    sc_libraries started_with; /* the program, LD_PRELOAD and libc */
    sc_libraries peers;        /* the other modules, which count whatever their order */
    sc_libraries host;         /* with their dependencies; see sc_process_host */
    sc_strings absent_host;
    sc_map by_name, by_file;
    sc_map first_peer; /* an exported name to its first place in `peers`; see sc_peer_defining */
    size_t indexed_peers;
    unsigned mark; /* a library that has this mark is in the list that is being built */
    bool host_loaded;
} sc_process;

/* A process in which the host runs and has opened what it opens first. */
sc_process *sc_process_new(sc_arena *arena, const sc_loader *loader);
/* One that has loaded nothing, for execve. */
sc_process *sc_process_empty(sc_arena *arena, const sc_loader *loader);
/* Makes a library known under its SONAME without linking it. */
sc_library *sc_process_add(sc_process *process, sc_place place, const sc_file *file);
void sc_process_add_peer(sc_process *process, sc_place place, const sc_file *file);
const sc_library *sc_peer_defining(sc_process *process, const sc_name *name);
/* NULL if the file is not loaded. */
sc_library *sc_process_find(const sc_process *process, const sc_file *file);
/* Brings in all that the opening's root needs, and fills in its closure. */
void sc_process_bring_closure(sc_process *process, sc_opening *opening, bool is_program);
/* Adds one more, with all that it needs. NULL if it is missing, or only assumed. */
sc_library *sc_process_bring_more(sc_process *process, sc_opening *opening, sc_library *needer,
                                  const char *name);
/* Fills in the opening's scope, and marks its libraries. */
void sc_process_mark_scope(sc_process *process, sc_opening *opening);
void sc_process_make_global(sc_process *process, sc_libraries libraries);
/* A failed dlopen leaves nothing behind: only the first `kept` libraries stay. */
void sc_process_unload(sc_process *process, size_t kept);
/* The host's libraries come in last, so that a module's own DT_RUNPATH picks its libstdc++. */
sc_libraries sc_process_host(sc_process *process);
/* For a name that no library of the search path has: the host, then the hooks, then what is assumed. */
sc_binding sc_process_fallback(sc_process *process, const sc_opening *opening, const sc_name *name);
/* The 36 of glibc 2.36, from the versions that its libc defines; 0 if the process has none. */
unsigned sc_glibc_release(const sc_process *process);
