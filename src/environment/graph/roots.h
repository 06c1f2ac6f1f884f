/* Where the load graph starts: at packages, or at the modules that the user has named. */
#pragma once

#include "environment/graph/builder.h"

/* Tests, examples and build scripts are not what a package is installed for. */
bool sc_is_test_module(const char *name);
/* Imports of its modules will be followed, and their source will be read for the names of its files. */
void sc_mark_suspect(sc_graph_builder *builder, sc_suspect *suspect);
/* Adds these packages, and follows their modules. */
void sc_add_suspects(sc_graph_builder *builder, sc_suspect **suspects, size_t count);
/* Adds the roots, and follows them through the packages that may lead to one of `failing`. */
void sc_add_roots(sc_graph_builder *builder, sc_package_list installed, sc_package_list failing,
                  sc_map *found_imports);
