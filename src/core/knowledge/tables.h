/* What symcheck knows about CUDA and about packages. sc_known_NAME lists the rows of tables/NAME.json, which
 * says what its columns mean, and sc_known_profiles the files of profiles/. compile.py makes them constants.
 */
#pragma once

#include "core/base/value.h"
#include "core/known.h"

/* windows.c: The DLLs that come with Windows or with its compilers. */
/* The row of tables/windows_libraries.json, or NULL. */
const sc_value *sc_windows_row(sc_arena *arena, const char *name);
