/* Versions of Python packages, and the specifiers that select them (PEP 440). */
#pragma once

#include "core/base/text.h"

typedef enum { SC_VERSION_FITS, SC_VERSION_TOO_OLD, SC_VERSION_TOO_NEW } sc_version_fit;

bool sc_is_version(sc_arena *arena, const char *text);
/* Pre-releases count, as they do once they are installed. What is no version fits: nothing is known of it. */
sc_version_fit sc_version_against(sc_arena *arena, const char *text, const char *specifier);
/* Whether some version fits both. */
bool sc_specifiers_meet(sc_arena *arena, const char *one, const char *other);
/* Against a profile's "versions": a specifier such as ">=1.2,<2", or a shell pattern. */
bool sc_version_matches(sc_arena *arena, const char *text, const char *versions);
