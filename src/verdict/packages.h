/* How much it matters that a package's compiler or its GPU part fails. */
#pragma once

#include "model/model.h"

/* For the report's findings on that environment's packages. */
void sc_judge_packages(symcheck_report *report, const sc_model *model, const sc_environment *environment);
/* Whether the user chose it, or it is what a chosen package runs on the GPU with: JAX's plugin,
 * onnxruntime-gpu. */
bool sc_is_meant_for_gpu(const sc_model *model, const sc_package *package);
