/* Packages whose files no record lists: those of `pip install -e`, which stay in their project. */
#pragma once

#include "packages/installed.h"

/* If the package is editable, adds its mounts and their files. */
void sc_follow_editable(sc_arena *arena, sc_package *package);
/* Adds the Python and native files of one module. `path` is its directory, or its file without the suffix. */
void sc_add_module_files(sc_arena *arena, sc_package *package, const char *path);
