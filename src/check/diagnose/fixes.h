/* Fixes that name a path. Each is tried by resolving again with its change. It is offered only if the names
 * in `cured` fail no more and nothing new does, and it is "checked" only if nothing fails at all. */
#pragma once

#include "check/diagnose/diagnosis.h"

enum { SC_KEEP_IDLE = 1 }; /* keep entries that met no need here */
/* The search path with these files first, less its broken entries and those of the same name. */
sc_fix sc_fix_search_path(sc_diagnosis *diagnosis, sc_places files, const char *variable, unsigned how,
                          sc_strings cured);
/* The search path with each broken entry replaced by what it meant, or left out. */
sc_fix sc_fix_entries(sc_diagnosis *diagnosis);
/* Makes the loader take `good`. `bad` is the copy that it takes now, or NULL. */
sc_fix sc_fix_loader(sc_diagnosis *diagnosis, const sc_candidate *bad, sc_place good, sc_strings cured);
/* Has the loader load the library at start-up. */
sc_fix sc_fix_preload(sc_diagnosis *diagnosis, sc_place library, sc_strings cured);
/* The directories, and then those of LD_LIBRARY_PATH; none if there are no directories. */
sc_strings sc_before_library_path(sc_arena *arena, const sc_target *target, sc_strings directories);
