/* How each native file of a model comes to be loaded. It does not depend on the GPU or the driver. */
#pragma once

#include "environment/model/model.h"

/* Builds the model's graph, and sets each file's `use`. The model gains a file for each library of the system
 * that Python code opens in vain, and its report gains what else the graph shows. */
void sc_build_graph(sc_model *model);
/* All that a root always loads: files by sc_address_key of their `file`, and packages by their directory.
 * That takes far more source than the failing files do, so it is read on the first call. */
const sc_map *sc_always_loaded(struct sc_load_graph *graph);
