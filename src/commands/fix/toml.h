/* Reads uv's settings and lock files. Only strings, arrays and tables are told apart: a number, a date or a
 * boolean is kept as its text. */
#pragma once

#include "core/base/value.h"

/* NULL if the text is not TOML, or is nested deeper than JSON may be. */
const sc_value *sc_toml_parse(sc_arena *arena, const char *text);
