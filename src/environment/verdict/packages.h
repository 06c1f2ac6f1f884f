/* How much it matters that a package's compiler or its GPU part fails. */
#pragma once

#include "environment/model/model.h"

/* For the report's findings on that environment's packages. */
void sc_judge_packages(symcheck_report *report, const sc_model *model, const sc_environment *environment);
/* For a file that does not load: whether a package that is meant for the GPU falls back to the CPU for it. */
bool sc_is_dead_gpu_part(const sc_model *model, const sc_native_file *file);
