/* Will the driver take this device code? The judge needs it examined, and reads none of its bytes. */
#pragma once

#include "gpu/images.h"

typedef struct sc_device_verdict {
    bool needs_jit;     /* a GPU will need PTX compiled */
    size_t fatbins;     /* that hold anything for a driver */
    sc_strings fitting; /* the GPUs, as "sm_90", that run some of its kernels; "" stands for any */
} sc_device_verdict;

/* `first_bundle` is the index of the module's first bundle among those that the probe was given. */
sc_device_verdict sc_judge_device_code(symcheck_report *report, const sc_device_code *code,
                                       const sc_driver *driver, size_t first_bundle);
/* Also for a CUDA runtime of a later major version. sc_name_driver completes the finding. */
sc_finding *sc_report_newer_cuda(symcheck_report *report, const char *subject, unsigned cuda);

/* summary.c: Examined device code without its bytes. */
sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code);
/* A copy in `keep`, in which bundles that are alike have become one. */
sc_device_code sc_summarise_device_code(sc_arena *keep, const sc_device_code *code);
/* For any GPU, of a library that does not stand alone. Empty if the code has a fault of its own to tell. */
sc_bytes sc_store_device_code(sc_arena *arena, const sc_contents *library);
void sc_restore_device_code(sc_arena *arena, sc_bytes stored, sc_device_code *code);
