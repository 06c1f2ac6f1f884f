/* Windows's loader, after Microsoft's "Dynamic-link library search order". An import names its DLL, so there
 * is no global scope, and a name has no letter case. */
#pragma once

#include "base/value.h"
#include "loader/process.h"

/* The folders in which it looks for the needer's DLL of that name, in order. `needer` may be NULL. */
sc_candidates sc_windows_folders(sc_arena *arena, const sc_loader *loader, const sc_library *needer,
                                 const char *name);
/* The row of tables/windows_libraries.json, or NULL. */
const sc_value *sc_windows_row(sc_arena *arena, const char *name);
/* A part of Windows itself, which is never looked for. */
bool sc_is_system_dll(sc_arena *arena, const char *name);
/* Adds its faults to the opening. */
void sc_link_dll(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);

/* From 14.40 on, Visual C++ leaves a mutex as zeros, which an earlier msvcp140.dll takes for a null pointer.
 */
bool sc_has_constant_mutexes(const sc_dso *dso);
bool sc_is_older_msvcp(const sc_dso *dso);
