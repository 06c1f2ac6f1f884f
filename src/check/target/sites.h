/* sys.path as site.py makes it, without running Python. */
#pragma once

#include "check/target/environment.h"

typedef struct sc_path_builder {
    sc_arena *arena;
    const sc_target *target; /* for its variables */
    sc_tree *tree;
    sc_strings sites;
} sc_path_builder;

/* site.addsitedir: the directory, and then each directory that a line of one of its .pth files names. */
void sc_add_site(sc_path_builder *builder, const char *path);
/* Each returns whether there is a site. `prefix` may be NULL. */
bool sc_add_prefix(sc_path_builder *builder, const char *prefix);
bool sc_add_sites_of_program(sc_path_builder *builder, const char *program);

/* The directories of PYTHONPATH, which come before every site. */
void sc_add_python_path(sc_path_builder *builder);
