/* One dlopen or execve, in glibc's order: map the closure, check versions, relocate. */
#pragma once

#include "core/knowledge/tables.h"
#include "core/loader/process.h"

enum {
    SC_AS_PROGRAM = 1, /* execve, in an empty process */
    SC_WITH_BINDINGS = 2,
    SC_KEEP_LOCAL = 4,  /* later libraries do not see it */
    SC_KEEP_BROKEN = 8, /* a module with faults still offers its names, so that one fault is told once */
};

sc_opening *sc_process_open(sc_process *process, sc_place place, const sc_file *file, unsigned how);
/* bind.c: One library's needs against the opening's scope, which must be marked: versions, then symbols. */
void sc_link_library(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);

/* refusals.c: What glibc's loader rejects in a library that it has found, whatever its symbols are. */
/* Adds faults for the opening's closure. A program's start is allowed some things that a dlopen is not. */
void sc_check_refusals(sc_process *process, sc_opening *opening, bool at_start);
/* The bytes of static TLS that are left for all that a process opens with dlopen. */
uint64_t sc_static_tls_room(const sc_loader *loader);

/* windows.c: Windows's loader, after Microsoft's "Dynamic-link library search order". An import names its
 * DLL, so there is no global scope, and a name has no letter case. */
/* Adds its faults to the opening. */
void sc_link_dll(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);

/* Visual C++ 14.40 and later leave a mutex as zeros, which an older msvcp140.dll takes for a null pointer. */
bool sc_has_constant_mutexes(const sc_dso *dso);
bool sc_is_older_msvcp(const sc_dso *dso);
