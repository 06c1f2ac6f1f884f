/* Which driver brings which CUDA version, PTX ISA, GPU and function, from the tables in knowledge/. */
#pragma once

#include "core/base/value.h"
#include "core/format/machine.h"

#define SC_LIBCUDA "libcuda.so.1"

/* That, or Windows's nvcuda.dll. */
const char *sc_driver_library(sc_machine machine);

/* `exact` is cleared for a driver newer than any that is known; the result is then a lower bound. */
unsigned sc_cuda_of_driver(const char *version, bool *exact);
/* The first driver branch for that CUDA version; 0 if it is not known. */
unsigned sc_branch_of_cuda(unsigned cuda);
/* "driver 580 or later (CUDA 13.0)" */
const char *sc_driver_for(sc_arena *arena, unsigned cuda);
/* The first CUDA version that compiles the ISA. */
unsigned sc_cuda_of_ptx(unsigned isa);

/* The row of tables/gpus.json, or NULL. */
const sc_value *sc_gpu_row(unsigned arch);

/* Whether a file name is that of a library of the driver. */
bool sc_is_driver_library(const char *name);
/* The capability for which the container toolkit mounts it, unless that is a default one; or NULL. */
const char *sc_capability_of(const char *name);
/* Whether it is that of a CUDA library that `doctor` lists. */
bool sc_is_cuda_library(const char *name);
bool sc_driver_library_defines(const char *library, const char *symbol);
/* The CUDA version that brought a Driver API function; 0 for any other name. */
unsigned sc_cuda_of_function(const char *name);
