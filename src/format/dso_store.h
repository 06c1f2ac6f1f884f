/* A shared object's linking facts as JSON, and back. docs/snapshots.md gives the format. */
#pragma once

#include "base/document.h"
#include "format/dso.h"

void sc_dso_store(sc_value *record, const sc_dso *dso);
const char *sc_dso_restore(sc_arena *arena, const sc_value *record, sc_dso *dso);
/* Makes its tables from the lines that a snapshot has for symbols. Returns NULL, or what is wrong. */
const char *sc_dso_set_symbols(sc_arena *arena, sc_strings lines, bool versioned, sc_dso *dso);
extern const sc_field sc_dso_fields[];
