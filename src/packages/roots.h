/* Who requires whom, and so which packages the user chose: those that the installer recorded as asked for,
 * and those that nothing else requires. A cycle counts as one package. */
#pragma once

#include "packages/installed.h"

/* Sets `is_root`, `required_by` and each requirement's `active`. `by_name` has the packages that are
 * imported. */
void sc_find_roots(sc_arena *arena, sc_package **packages, size_t count, const sc_map *by_name,
                   const sc_marker_values *platform);
