/* Which copy of each CUDA library a Python process would load. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* Adds "libraries", each with the copies that it shadows, and their "releases". */
void sc_list_cuda_libraries(symcheck_report *report, sc_target *target, sc_value *stack);
/* Whether a file name is that of a CUDA library or of a profile's runtime. */
bool sc_is_stack_library(const sc_target *target, const char *name);
