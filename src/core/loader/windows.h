/* Windows's loader, after Microsoft's "Dynamic-link library search order". An import names its DLL, so there
 * is no global scope, and a name has no letter case. */
#pragma once

#include "core/knowledge/tables.h"
#include "core/loader/process.h"

/* Adds its faults to the opening. */
void sc_link_dll(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);

/* From 14.40 on, Visual C++ leaves a mutex as zeros, which an earlier msvcp140.dll takes for a null pointer.
 */
bool sc_has_constant_mutexes(const sc_dso *dso);
bool sc_is_older_msvcp(const sc_dso *dso);
