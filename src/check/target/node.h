/* An image on a node. The files are the image's, and the NVIDIA Container Toolkit mounts the node's driver.
 */
#pragma once

#include "check/target/target.h"

/* How such a library comes to be loaded in place of the node's. */
typedef enum sc_compat_route {
    SC_COMPAT_IN_PATH,   /* LD_LIBRARY_PATH */
    SC_COMPAT_IN_CACHE,  /* a file in ld.so.conf.d */
    SC_COMPAT_BY_HOOK,   /* the toolkit's enable-cuda-compat */
    SC_COMPAT_BY_SCRIPT, /* the start-up script of NGC's images, which tries it first */
} sc_compat_route;

/* A libcuda that an image or an environment brings, to run a newer CUDA on an older kernel module. */
typedef struct sc_compat_library {
    const char *path, *version;
    sc_compat_route route;
    const char *mode;          /* of the toolkit, if it is loaded only in that one */
    sc_strings known_branches; /* of the drivers that it says it works on; older ones do not say */
} sc_compat_library;

/* For a stated driver. Where the target's own libcuda would be loaded and can work, that becomes its driver.
 */
void sc_place_on_node(sc_arena *arena, sc_target *target);
/* Whether that may happen on some node. */
bool sc_may_bring_libcuda(sc_arena *arena, const sc_target *target);

/* toolkit.c: A node of a table has this machine's files and a driver, but no CUDA toolkit other than the one
 * that SYMCHECK_NODE_TOOLKIT names. */
void sc_leave_out_toolkit(sc_arena *arena, sc_target *target);
/* `is_own` says that the module's own RPATH or package leads to the file, so its name alone does not count.
 */
bool sc_nodes_lack(sc_arena *arena, const sc_target *target, const char *path, bool is_own);
/* If the missing file is a part of the toolkit, the finding says how to name one. */
void sc_mention_toolkit(sc_finding *finding, const sc_target *target, const char *missing);
