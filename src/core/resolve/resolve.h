/* Binds each need of the modules to one provider, reading files only. It reports nothing, so it can be run
 * again on a changed search to try a fix. */
#pragma once

#include "core/resolve/resolution.h"

sc_resolution *sc_resolve(sc_arena *arena, const sc_search *search, sc_modules modules);
const uint8_t *sc_unit_references(sc_arena *arena, sc_unit *unit);
bool sc_is_linker_made(const sc_resolution *resolution, const char *name);
/* For __start_NAME and __stop_NAME, a unit that has that section; else NULL. */
const sc_unit *sc_bounds_holder(const sc_resolution *resolution, const char *name, const sc_unit *other_than);
/* The object that defines the name, or NULL. */
const sc_unit *sc_defining_unit(const sc_resolution *resolution, const char *name);

/* sources.c: Turns the entries of the search path into libraries and archives, and opens them. */
void sc_sources_open(sc_resolution *resolution);
/* Opens a directory's libraries for the names that the opening missed. Returns whether any was new. */
bool sc_sources_open_for(sc_resolution *resolution, const sc_opening *opening);
void sc_source_open(sc_resolution *resolution, sc_source *source);
/* Whether the file itself has the name, usable or not. */
bool sc_source_has(sc_resolution *resolution, sc_source *source, const sc_name *name);
bool sc_is_stub(const sc_search *search, const char *path, const sc_file *file);
