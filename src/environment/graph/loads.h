/* How each file that has a fault comes to be loaded. Source is read only as far as those faults ask for, so a
 * sound environment needs none. */
#pragma once

#include "environment/graph/file_load.h"

/* Fills in the loads, which lie beside the model's files. `found_imports` gains those of the modules to
 * import that exist. */
void sc_find_loads(sc_model *model, sc_file_load *loads, sc_map *found_imports);
