/* GPU architectures, and the versions of drivers, CUDA and PTX. */
#pragma once

#include "base/arena.h"

typedef struct sc_arch {
    unsigned number; /* 90 for sm_90; 0 for none */
    char suffix;     /* 'a', 'f' or 0 */
} sc_arch;

/* Takes "sm_90", "SM90", "compute_90", "90", "9.0" and "9.0a". */
sc_arch sc_arch_parse(const char *text);
const char *sc_arch_name(sc_arena *arena, sc_arch arch);

/* CUDA versions are numbers as cuDriverGetVersion gives them: 12060 for 12.6. */
unsigned sc_cuda_parse(const char *text);
const char *sc_cuda_name(sc_arena *arena, unsigned cuda);
/* `exact` is cleared for a driver newer than any that is known; the result is then a lower bound. */
unsigned sc_cuda_of_driver(const char *version, bool *exact);
/* The first driver branch for that CUDA version; 0 if it is not known. */
unsigned sc_branch_of_cuda(unsigned cuda);
/* "driver 580 or later (CUDA 13.0)" */
const char *sc_driver_for(sc_arena *arena, unsigned cuda);
/* `isa` is 87 for PTX ISA 8.7. */
unsigned sc_cuda_of_ptx(unsigned isa);

/* Whether the name is that of a Driver API function. */
bool sc_is_driver_function(const char *name);
/* The CUDA version that brought it; 0 if that is not known. */
unsigned sc_cuda_of_function(const char *name);
