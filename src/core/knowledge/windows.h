/* The DLLs that come with Windows or with its compilers. */
#pragma once

#include "core/base/value.h"

/* The row of tables/windows_libraries.json, or NULL. */
const sc_value *sc_windows_row(sc_arena *arena, const char *name);
/* A part of Windows itself, which is never looked for. */
bool sc_is_system_dll(sc_arena *arena, const char *name);
