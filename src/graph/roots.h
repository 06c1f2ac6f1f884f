/* Where the load graph starts: at packages, or at the modules that the user has named. */
#pragma once

#include "graph/builder.h"

/* Tests, examples and build scripts are not what a package is installed for. */
bool sc_is_test_module(const char *name);
/* Imports of the package's modules will be followed. */
void sc_mark_relevant(sc_graph_builder *builder, const sc_package *package);
/* Adds and follows the roots that may lead to a package of `failing`, and those packages themselves. */
void sc_add_roots(sc_graph_builder *builder, sc_package_list installed, sc_package_list failing,
                  sc_suspect **suspects, size_t count, sc_map *found_imports);
