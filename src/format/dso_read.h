/* Finds the tables of a shared object from its dynamic segment, as the loader does. */
#pragma once

#include "format/dso.h"

/* Returns NULL, or what is wrong with the file. */
const char *sc_dso_read(sc_arena *arena, sc_bytes bytes, sc_dso *dso);
