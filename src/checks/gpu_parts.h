/* Packages that import, and would then run on the CPU although a GPU is asked about. */
#pragma once

#include "checks/environments.h"

sc_environment_rule sc_check_gpu_parts;
