/* Python on Windows, and what packages add to its search for DLLs. */
#pragma once

#include "check/target/environment.h"
#include "check/target/python.h"

void sc_windows_python_set_up(sc_arena *arena, sc_target *target, sc_modules modules, sc_python *python,
                              sc_loader *loader);
/* Whether a DLL that was not found may be taken to be there. */
bool sc_assume_dll(const sc_loader *loader, const sc_python *python, const sc_value *row,
                   sc_assumed *library);
/* Whether a JIT's process has the name from Windows or its C and C++ runtime. */
bool sc_is_windows_symbol(const char *name);
