/* Between UTF-8 and the texts that Windows takes. A buffer holds PATH_MAX letters. */
#pragma once

#include "core/base/text.h"

#define WIN32_LEAN_AND_MEAN
#include <ctype.h>
#include <wchar.h>
#include <windows.h>

/* In the form \\?\C:\a, which may be longer than 260 letters. False sets errno. */
bool sc_wide_path(const char *path, wchar_t *wide);
/* As os/file.h spells it. */
bool sc_narrow_path(const wchar_t *wide, char *path, size_t size);
char *sc_from_wide(sc_arena *arena, const wchar_t *wide);
/* Sets errno from the last error, and returns -1. */
int sc_windows_failure(void);
