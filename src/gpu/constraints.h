/* The language of NVIDIA_REQUIRE_CUDA, after src/cli/dsl.c and configure.c of libnvidia-container. */
#pragma once

#include "gpu/driver.h"

/* In order, so that "and" is the lesser and "or" the greater. */
typedef enum sc_truth { SC_NO, SC_PERHAPS, SC_YES } sc_truth;

/* Whether the driver and each of its GPUs meet an expression such as "cuda>=12.8 brand=tesla,driver>=535". */
sc_truth sc_meets_constraints(sc_arena *arena, const sc_driver *driver, const char *expression);
/* Whether each GPU is of a kind that forward-compatibility libraries support. */
sc_truth sc_has_forward_compatible_gpus(sc_arena *arena, const sc_driver *driver);
