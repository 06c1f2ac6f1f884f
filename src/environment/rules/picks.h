/* Packages that hold one library in several builds, and pick by torch's version, its CUDA version or the GPU.
 * The files' names show how: libbitsandbytes_cuda128.so, addon_torch29.so, sm90/ops.so. */
#pragma once

#include "environment/model/model.h"

/* Sets each file's `pick`, and reports a package that has no build for what is installed. */
void sc_find_picks(symcheck_report *report, sc_model *model);
