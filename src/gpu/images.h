/* What is read out of device images, and which of them a driver takes. */
#pragma once

#include "core/format/device_code.h"
#include "gpu/driver.h"

/* The most that any kernel of an image fixes for its launches; 0 where none does. */
typedef enum { SC_THREADS, SC_CLUSTER_BLOCKS, SC_SHARED_BYTES, SC_EXTERN_BYTES, SC_DEMANDS } sc_demand;

/* What only the inside of an image shows. */
typedef struct sc_image_details {
    sc_strings entries, undefined;
    sc_strings late_calls; /* made with 24 registers, each as "KERNEL calls printf" */
    uint32_t demands[SC_DEMANDS];
    bool needs_link;
    const char *problem; /* with it as a file */
} sc_image_details;

/* examine.c: Looks inside the images that could run on one of the GPUs, or all of them if none is given. */
void sc_examine_device_code(sc_arena *arena, sc_device_code *code, sc_gpus gpus);
/* A copy of all that the judge reads. */
const sc_image_details *sc_keep_details(sc_arena *keep, const sc_image_details *details);
/* The kernels and functions that a file of device code defines. */
sc_strings sc_device_entries(sc_arena *arena, const sc_contents *file);

/* cubin.c and ptx.c: One unpacked image. */
sc_image_details sc_read_cubin(sc_arena *arena, sc_bytes cubin);
sc_image_details sc_read_ptx(sc_arena *arena, sc_bytes text);
/* A line for each kernel whose registers do not allow a full block on that GPU, the greediest first. Nothing
 * for a library as large as torch's, where they would be many and tell nothing. */
sc_strings sc_register_limits(sc_arena *arena, const sc_device_code *code, unsigned gpu);

/* sass.c: The control flow of a cubin for sm_90 and later. The encodings agree with nvdisasm. */
sc_strings sc_late_calls_in_cubin(sc_arena *arena, sc_bytes cubin);

/* flow.c: Device code reduced to its control flow and its register count. */
typedef struct sc_flow_step {
    enum { SC_PLAIN, SC_JUMP, SC_CALL, SC_RETURN, SC_STOP, SC_RELEASE_TO_24, SC_RAISE } kind;
    bool conditional, starts_function;
    SC_VEC(size_t) targets;
    const char *callee; /* of a call that leaves the image */
    const char *kernel; /* that released its registers: here, or on the way to here */
    /* The walk's own. */
    unsigned reached;
    struct sc_function *function;
} sc_flow_step;
typedef SC_VEC(sc_flow_step) sc_flow;

void sc_find_late_calls(sc_arena *arena, sc_flow steps, sc_strings *found);

/* choice.c: Which image of a fatbin the driver takes for a GPU. */
bool sc_image_runs_on(const sc_image *image, unsigned gpu);
/* The first CUDA version that reads the image's form. `feature` may be NULL, or is told what needs it. */
unsigned sc_cuda_of_form(const sc_image *image, const char **feature);
bool sc_is_ptx_too_new(const sc_driver *driver, const sc_image *image);
/* NULL if there is none. With a `gpu` of 0, any image fits. */
const sc_image *sc_choose_image(const sc_driver *driver, const sc_bundle *bundle, unsigned gpu);
