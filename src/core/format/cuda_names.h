/* How GPU architectures and CUDA versions are written. */
#pragma once

#include "core/base/text.h"

typedef struct sc_arch {
    unsigned number; /* 90 for sm_90; 0 for none */
    char suffix;     /* 'a', 'f' or 0 */
} sc_arch;

/* Takes "sm_90", "SM90", "compute_90", "90", "9.0", "9.0a" and "90-real". */
sc_arch sc_arch_parse(const char *text);
const char *sc_arch_name(sc_arena *arena, sc_arch arch);
const char *sc_gpu_name(sc_arena *arena, unsigned number);

/* CUDA versions are numbers as cuDriverGetVersion gives them: 12060 for 12.6. NULL gives 0. */
unsigned sc_cuda_parse(const char *text);
const char *sc_cuda_name(sc_arena *arena, unsigned cuda);
/* A PTX ISA is 87 for 8.7. */
unsigned sc_isa_parse(const char *text);
const char *sc_isa_name(sc_arena *arena, unsigned isa);
