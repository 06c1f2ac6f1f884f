/* On Windows, packages that each bring a copy of one runtime, and fail only together. */
#pragma once

#include "checks/environments.h"

sc_environment_rule sc_check_dll_copies;
