/* What is read out of device images. */
#pragma once

#include "core/format/device_code.h"
#include "gpu/driver.h"

/* examine.c: Looks inside device images, for what their headers do not show. */
/* Fills in the images that could run on one of the GPUs, or all of them if none is given. */
/* For a file of device code: NULL, or what is wrong with it; the text completes "it ...". */
const char *sc_device_file_problem(sc_arena *arena, const sc_contents *file);
/* The kernels and functions that its images define. */
sc_strings sc_device_entries(sc_arena *arena, const sc_contents *file);
void sc_examine_device_code(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count);

/* limits.c: What an image fixes for its launches, against what a GPU allows. */
/* Fills in the image's demands from its unpacked bytes. */
void sc_read_demands(sc_arena *arena, sc_bytes bytes, sc_image *image);
/* A line for each kernel whose registers do not allow a full block on that GPU, the greediest first. Nothing
 * for a library as large as torch's, where they would be many and tell nothing. */
sc_strings sc_register_limits(sc_arena *arena, const sc_device_code *code, unsigned gpu);
void sc_judge_demands(symcheck_report *report, const char *subject, const sc_image *image, unsigned gpu);

/* ptx.c: The control flow of PTX text. */
/* The functions that it declares .extern and calls. */
sc_strings sc_external_calls_in_ptx(sc_arena *arena, sc_bytes text);
sc_strings sc_kernels_in_ptx(sc_arena *arena, sc_bytes text);
void sc_demands_in_ptx(sc_arena *arena, sc_bytes text, uint32_t most[SC_DEMANDS]);
/* Whether it ends inside a function or a declaration. */
bool sc_ptx_is_cut(sc_arena *arena, sc_bytes text);
void sc_late_calls_in_ptx(sc_arena *arena, sc_bytes text, sc_late_calls *found);

/* sass.c: The control flow of a cubin for sm_90 and later. The encodings agree with nvdisasm. */
void sc_late_calls_in_cubin(sc_arena *arena, sc_bytes cubin, sc_late_calls *found);

/* choice.c: Which image of a fatbin the driver takes for a GPU. */
/* What in an image is newer than the driver. */
typedef struct sc_new_feature {
    const char *feature; /* the row of tables/fatbin_features.json; NULL for nothing */
    unsigned cuda;       /* the first version that reads it */
} sc_new_feature;

bool sc_image_runs_on(const sc_image *image, unsigned gpu);
sc_new_feature sc_feature_too_new(const sc_driver *driver, const sc_image *image);
bool sc_is_ptx_too_new(const sc_driver *driver, const sc_image *image);
/* NULL if there is none. With a `gpu` of 0, any image fits. */
const sc_image *sc_choose_image(const sc_driver *driver, const sc_bundle *bundle, unsigned gpu);
