/* The readers of the installers' records, which fill a catalog. */
#pragma once

#include "check/packages/installed.h"

/* distributions.c: The Python packages of a site: wheels, eggs and egg-info, and editable installs. */
sc_packages sc_read_distributions(sc_arena *arena, sc_place site);

/* editable.c: Packages whose files no record lists, as those of `pip install -e` stay in their project. */
/* If the package is editable, adds its mounts and their files. */
void sc_follow_editable(sc_arena *arena, sc_package *package);
/* Adds the Python and native files of one module. `path` is its directory, or its file without the suffix. */
void sc_add_module_files(sc_arena *arena, sc_package *package, const char *path);

/* manifests.c: What conda and dpkg have written down: the packages, their files and their requirements. */
sc_packages sc_read_conda(sc_arena *arena, sc_place prefix);
sc_packages sc_read_dpkg(sc_arena *arena, sc_place root);

/* roots.c: Who requires whom, and so which packages the user chose: those that the installer recorded as
 * asked for, and those that nothing else requires. A cycle counts as one package. */
typedef SC_VEC(sc_package *) sc_package_pointers;
/* Sets `is_root`, `required_by` and each requirement's `active`. `by_name` has those that are imported. */
void sc_find_roots(sc_arena *arena, sc_package_pointers packages, const sc_map *by_name,
                   const sc_marker_values *platform);
