/* Walks directories and opens wheels, for the files that a command looks at. */
#pragma once

#include "environment/model/selection.h"

/* Adds each file under the path that may be a module. */
void sc_select_path(symcheck_report *report, sc_selection *selection, sc_place place, const char *name);
/* Adds only the sites and the prefixes under the path. */
void sc_select_sites(sc_arena *arena, sc_selection *selection, sc_place place);
