/* Device code in a module, read from its headers. */
#pragma once

#include "core/format/cuda_names.h"
#include "core/format/identify.h"

/* The driver can load those before SC_IMAGE_LTO. */
typedef enum { SC_IMAGE_CUBIN, SC_IMAGE_PTX, SC_IMAGE_TILE_IR, SC_IMAGE_LTO, SC_IMAGE_OTHER } sc_image_kind;
typedef enum { SC_UNPACKED, SC_LZ4, SC_ZSTD } sc_packing;

/* A printf, malloc or free that runs with 24 registers. */
typedef struct sc_late_call {
    const char *kernel, *function;
} sc_late_call;
typedef SC_VEC(sc_late_call) sc_late_calls;

/* The most that any kernel of an image fixes for its launches; 0 where none does. */
typedef enum { SC_THREADS, SC_CLUSTER_BLOCKS, SC_SHARED_BYTES, SC_EXTERN_BYTES, SC_DEMANDS } sc_demand;

typedef struct sc_image {
    sc_image_kind kind;
    sc_arch arch;
    unsigned isa;  /* of PTX: 87 for 8.7 */
    unsigned cuda; /* of Tile IR: the release that wrote it */
    sc_packing packing;
    sc_bytes payload;
    uint64_t unpacked_size;
    /* nvcc --concat packs several images as one payload, in which this one starts at `offset`. */
    bool concatenated;
    uint64_t offset;
    /* Filled in by cuda/examine.c. */
    sc_late_calls late_calls;
    sc_strings undefined; /* what it uses, and neither it nor the driver defines */
    uint32_t demands[SC_DEMANDS];
    bool needs_link;
    const char *unreadable;
    unsigned toolkit; /* of a cubin, in a summary, which has no payloads */
} sc_image;

/* What the driver is given at once, and picks one image from: a fatbin, or a bare image. */
typedef struct sc_bundle {
    sc_bytes bytes;
    SC_VEC(sc_image) images;
    bool registered;  /* with the CUDA runtime, which loads it when a kernel of it is used */
    bool relocatable; /* input for a device link, which the driver never sees */
    /* In a summary: how many further bundles are like it, and what sc_is_empty_fatbin found. */
    size_t copies;
    bool is_empty;
} sc_bundle;

typedef struct sc_device_code {
    const char *subject;
    bool is_library;   /* a program need not use all of a library */
    bool stands_alone; /* as a module does, so the images among its data are meant to be loaded */
    SC_VEC(sc_bundle) bundles;
    const char *damage; /* NULL, or what is wrong with a fatbin */
} sc_device_code;

/* Each adds what it finds. */
void sc_device_code_in_file(sc_arena *arena, const sc_contents *file, sc_device_code *code);
void sc_device_code_in_elf(sc_arena *arena, const sc_elf *elf, sc_device_code *code);

/* The CUDA version of the compiler that made an unpacked cubin; 0 if it does not say. */
unsigned sc_cubin_toolkit(sc_arena *arena, sc_bytes cubin);
