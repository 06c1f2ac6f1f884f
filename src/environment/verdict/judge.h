/* How much each fault matters. The judge reads no file: it has the faults, what the load graph says of each
 * file, and the target's GPUs. It sets each fault's reach, from which sc_severity follows. */
#pragma once

#include "check/packages/releases.h"
#include "environment/model/model.h"

/* A fault, and the node that has it. */
typedef struct sc_placed_fault {
    sc_finding *finding;
    const sc_native_file *file; /* NULL for a fault of a whole package */
    const sc_package *package;  /* NULL for a file that none owns */
} sc_placed_fault;
typedef SC_VEC(sc_placed_fault) sc_placed_faults;

/* judge.c. `always_loaded` is that of graph/loads.c; it may be empty if no GPU code fails. */
void sc_judge(const sc_model *model, sc_placed_faults faults, const sc_map *always_loaded);

/* gpu_use.c */
/* Whether it keeps a package's code from running on the GPU, and not from loading. */
bool sc_is_gpu_fault(const sc_placed_fault *fault);
/* Raises the reach of what a root cannot do without on this GPU, "sm_90"; "" stands for any. */
void sc_judge_gpu_use(const sc_model *model, sc_placed_faults faults, const sc_map *always_loaded,
                      const char *gpu);

/* origins.c: makes one finding of the faults that have one cause, about the package that has to change. */
void sc_join_causes(symcheck_report *report, const sc_model *model, sc_placed_faults faults);

/* caches.c: An entry of a JIT's cache that is for another GPU, processor or release is never loaded here. */
void sc_judge_cache_entry(const sc_model *model, const sc_native_file *file);

/* remedies.c: Fixes that follow from all findings together. */
/* Narrows the hardware to what also runs on that driver and its GPUs. */
void sc_add_hardware(sc_hardware *hardware, const sc_driver *driver);
/* Gives a command to each error that asks for another build of a package. */
void sc_offer_builds(symcheck_report *report, const sc_model *model, const sc_environment *environment);
/* Gives each printed `symcheck fix` the GPUs and the driver that the finding is about. */
void sc_aim_searches(symcheck_report *report, const sc_model *model);
