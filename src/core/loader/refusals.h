/* What glibc's loader rejects in a library that it has found, whatever its symbols are. docs/limits.md lists
 * the refusals that are not modelled. */
#pragma once

#include "core/loader/process.h"

/* Adds faults for the opening's closure. A program's start is allowed some things that a dlopen is not. */
void sc_check_refusals(sc_process *process, sc_opening *opening, bool at_start);
/* The bytes of static TLS that are left for all that a process opens with dlopen. */
uint64_t sc_static_tls_room(const sc_loader *loader);
