/* How one native file comes to be loaded. */
#pragma once

#include "environment/graph/graph.h"
#include "environment/model/model.h"

typedef struct sc_file_load {
    sc_native_file *file;
    /* The caller sets these. */
    bool fails;
    bool wants_use,
        wants_peers; /* it loads, and `is_in_use` or `has_sound_peer` must be known all the same */

    sc_load_node *node;  /* NULL for a file of no environment */
    bool none_loads;     /* of its package's modules */
    bool is_build;       /* the source picks it among others, by a pattern */
    bool has_sound_peer; /* one of those others has no fault */
    bool is_named;       /* by a string of its package */
    bool is_opened;      /* by a call that names it */
    bool is_preloaded;   /* the source that names it sets LD_PRELOAD */
    bool is_in_use;      /* a root is sure to import its package, or to load a file that links with it */
} sc_file_load;
