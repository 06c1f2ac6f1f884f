/* A shared object's linking facts as JSON, and back. docs/snapshots.md gives the format. */
#pragma once

#include "base/document.h"
#include "format/dso.h"

void sc_dso_store(sc_value *record, const sc_dso *dso);
const char *sc_dso_restore(sc_arena *arena, const sc_value *record, sc_dso *dso);
extern const sc_field sc_dso_fields[];
