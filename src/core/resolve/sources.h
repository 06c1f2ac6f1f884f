/* Turns the entries of the search path into libraries and archives, and opens them. */
#pragma once

#include "core/resolve/resolution.h"

void sc_sources_open(sc_resolution *resolution);
/* Opens a directory's libraries for the names that the opening missed. Returns whether any was new. */
bool sc_sources_open_for(sc_resolution *resolution, const sc_opening *opening);
void sc_source_open(sc_resolution *resolution, sc_source *source);
/* Whether the file itself has the name, usable or not. */
bool sc_source_has(sc_resolution *resolution, sc_source *source, const sc_name *name);
bool sc_is_stub(const sc_search *search, const char *path, const sc_file *file);
