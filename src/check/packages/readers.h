/* The readers of the installers' records, which fill a catalog. */
#pragma once

#include "check/packages/installed.h"

/* distributions.c: The Python packages of a site: wheels, eggs and egg-info, and editable installs of them.
 */
sc_packages sc_read_distributions(sc_arena *arena, sc_place site);

/* editable.c: Packages whose files no record lists: those of `pip install -e`, which stay in their project.
 */
/* If the package is editable, adds its mounts and their files. */
void sc_follow_editable(sc_arena *arena, sc_package *package);
/* Adds the Python and native files of one module. `path` is its directory, or its file without the suffix. */
void sc_add_module_files(sc_arena *arena, sc_package *package, const char *path);

/* manifests.c: Reads what each package manager has written down: the packages, their files and their
 * requirements. */
/* `root` is a site, a conda prefix, or "/". */
sc_packages sc_read_manifests(sc_arena *arena, sc_place root, sc_manager manager);

/* roots.c: Who requires whom, and so which packages the user chose: those that the installer recorded as
 * asked for, and those that nothing else requires. A cycle counts as one package. */
/* Sets `is_root`, `required_by` and each requirement's `active`. `by_name` has the packages that are
 * imported. */
void sc_find_roots(sc_arena *arena, sc_package **packages, size_t count, const sc_map *by_name,
                   const sc_marker_values *platform);
