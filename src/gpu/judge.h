/* Will the driver take this device code? */
#pragma once

#include "core/format/device_code.h"
#include "core/report/report.h"
#include "gpu/driver.h"

typedef struct sc_device_verdict {
    bool needs_jit;     /* a GPU will need PTX compiled */
    size_t fatbins;     /* that hold anything for a driver */
    sc_strings fitting; /* the GPUs, as "sm_90", that run some of its kernels; "" stands for any */
} sc_device_verdict;

/* Also for a CUDA runtime of a later major version. */
sc_finding *sc_report_newer_cuda(symcheck_report *report, const sc_driver *driver, const char *subject,
                                 unsigned cuda);

/* `first_bundle` is the index of the module's first bundle among those that the probe was given. */
sc_device_verdict sc_judge_device_code(symcheck_report *report, const sc_device_code *code,
                                       const sc_driver *driver, size_t first_bundle);
sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code);

/* summary.c: Device code without its bytes: all that decides whether it runs on a GPU and a driver. */
/* Bundles that are alike become one. The code must have been examined for every GPU. */
sc_device_code sc_summarise_device_code(sc_arena *arena, const sc_device_code *code);
/* A copy of a summary. */
sc_device_code sc_keep_summary(sc_arena *keep, const sc_device_code *summary);

/* These two serve for a summary too. nvcc gives a source file without kernels or device variables a fatbin,
 * which nothing ever loads. */
bool sc_is_empty_fatbin(sc_arena *arena, const sc_bundle *bundle);
/* The CUDA version that made the cubins for the GPU, which may be 0 for any; 0 if they do not say. */
unsigned sc_toolkit_for(sc_arena *arena, const sc_device_code *code, unsigned gpu);
