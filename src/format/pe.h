/* A DLL or a Windows program as the loader sees it. */
#pragma once

#include "format/coff.h"
#include "format/dso.h"

/* Nothing in the result points into the file. Returns NULL, or what is wrong with it. */
const char *sc_pe_read(sc_arena *arena, const sc_coff *coff, sc_dso *dso);
