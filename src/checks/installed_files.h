/* Is a JIT's package as it was installed? */
#pragma once

#include "knowledge/profile.h"
#include "packages/installed.h"
#include "report/report.h"

/* `own` are the profile's packages. */
void sc_check_versions(symcheck_report *report, const sc_profile *profile, sc_packages own);
/* Hashes each file that the packages' RECORDs list. Returns how many there were. `judged` has the paths
 * whose damage another rule has told of. */
size_t sc_check_records(symcheck_report *report, sc_tree *tree, sc_packages packages, const sc_map *judged);
