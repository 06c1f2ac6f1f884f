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
