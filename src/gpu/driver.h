/* A driver and its GPUs: as probed, as stated with flags, or as a snapshot records them. */
#pragma once

#include "core/base/document.h"
#include "core/format/cuda_names.h"
#include "core/format/machine.h"
#include "core/report/report.h"

typedef struct sc_gpu {
    const char *name; /* NULL if it was only stated */
    unsigned arch;
    const char *product; /* as it was stated, "H100"; NULL if only its architecture was */
} sc_gpu;
typedef SC_VEC(sc_gpu) sc_gpus;

/* What the driver said to one bundle on one architecture. */
typedef struct sc_answer {
    size_t bundle;
    unsigned arch;
    int error;
    const char *name;
} sc_answer;

typedef struct sc_driver {
    bool probed, stated;
    bool cuda_is_least; /* the driver is newer than any known, and `cuda` only a lower bound */
    unsigned cuda;      /* 0 if it is not known */
    int error;          /* of cuInit */
    const char *library, *version, *kernel_module; /* each may be NULL */
    const char *unopened;                          /* dlopen's error */
    const char *crash;                             /* "was killed by SIGSEGV in cuInit" */
    const char *probe_not_started;                 /* why a probe that was asked for did not run */
    bool forces_ptx_jit, disables_ptx_jit;         /* CUDA_FORCE_PTX_JIT=1, CUDA_DISABLE_PTX_JIT=1 */
    sc_gpus gpus;
    SC_VEC(sc_answer) answers;
} sc_driver;

/* Takes "560.35.03", "560" or "12.6". Returns whether it was one of these. */
bool sc_driver_state(sc_arena *arena, const char *text, sc_driver *driver);
/* "driver 560.35.03 (CUDA 12.6)" */
const char *sc_driver_name(sc_arena *arena, const sc_driver *driver);
/* As --driver takes it: "560.35.03", or else "12.6". NULL if nothing is known. */
const char *sc_driver_version(sc_arena *arena, const sc_driver *driver);
unsigned sc_driver_branch(const sc_driver *driver);
/* "580.95.05" for a file such as libcuda.so.580.95.05; else NULL. */
const char *sc_driver_file_version(const char *real_path);
/* Whether the driver is older than that CUDA version. One past the table counts as the table's last. */
bool sc_driver_is_below(const sc_driver *driver, unsigned cuda);
/* Whether it is neither too old for the GPU, nor of a branch that has dropped it. */
bool sc_drives(const sc_driver *driver, unsigned gpu);
/* Gives the facts of a finding that holds below that CUDA version. */
sc_finding *sc_need_cuda(sc_finding *finding, unsigned cuda);
/* Completes it with a driver that is too old. Past the table, that is only a guess. */
sc_finding *sc_name_driver(sc_finding *finding, const sc_driver *driver);
/* Both steps. */
sc_finding *sc_blame_driver(sc_finding *finding, const sc_driver *driver, unsigned cuda);

void sc_driver_store(sc_value *record, const sc_driver *driver);
sc_driver sc_driver_restore(sc_arena *arena, const sc_value *record);
extern const sc_field sc_driver_fields[];

/* versions.c: Which driver brings which CUDA version, PTX ISA, GPU and function, from the tables. */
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

/* probe.c: Asks this machine's driver, in the helper process. */
typedef struct sc_probe {
    const char *library; /* what to give dlopen */
    const char *const *environment;
    unsigned seconds;
    SC_VEC(sc_bytes) bundles; /* to load on each kind of GPU */
} sc_probe;

sc_driver sc_driver_probe(sc_arena *arena, const sc_probe *probe);

/* products.c: GPUs as people and nvidia-smi write them. */
/* Adds each GPU of a list such as "sm_80, 9.0; NVIDIA H100 80GB HBM3". Returns NULL, or what is wrong. */
const char *sc_add_gpus(sc_arena *arena, const char *text, sc_gpus *gpus);
/* Adds one, unless the list has that product of that architecture. */
void sc_add_gpu_once(sc_arena *arena, sc_gpus *gpus, sc_gpu gpu);

/* constraints.c: The language of NVIDIA_REQUIRE_CUDA, after src/cli/dsl.c and configure.c of
 * libnvidia-container. */
/* In order, so that "and" is the lesser and "or" the greater. */
typedef enum sc_truth { SC_NO, SC_PERHAPS, SC_YES } sc_truth;

/* Whether the driver and each of its GPUs meet an expression such as "cuda>=12.8 brand=tesla,driver>=535". */
sc_truth sc_meets_constraints(sc_arena *arena, const sc_driver *driver, const char *expression);
/* Whether each GPU is of a kind that forward-compatibility libraries support. */
sc_truth sc_has_forward_compatible_gpus(sc_arena *arena, const sc_driver *driver);
