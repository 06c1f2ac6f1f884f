/* Does a JIT's compiler know the GPU, and does the driver take what it emits? */
#pragma once

#include "environment/rules/parts.h"

void sc_check_compiler(sc_part_check *job, const sc_tool *tool);
/* For a row whose variable lists the architectures to compile for. */
void sc_check_chosen_architectures(sc_part_check *job, const sc_value *row, const char *variable);
/* The GPUs that the JIT itself refuses, whatever its compiler. */
void sc_check_oldest_gpu(sc_part_check *job);
