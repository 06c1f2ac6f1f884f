/* Binds each need of the modules to one provider, reading files only. It reports nothing, so it can be run
 * again on a changed search to try a fix. */
#pragma once

#include "core/resolve/resolution.h"

sc_resolution *sc_resolve(sc_arena *arena, const sc_search *search, sc_modules modules);
const uint8_t *sc_unit_references(sc_arena *arena, sc_unit *unit);
bool sc_is_linker_made(const sc_resolution *resolution, const char *name);
/* The object that defines the name, or NULL. */
const sc_unit *sc_defining_unit(const sc_resolution *resolution, const char *name);
