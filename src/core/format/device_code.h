/* Device code in a module, read from its headers. */
#pragma once

#include "core/format/cuda_names.h"
#include "core/format/identify.h"

/* The driver can load those before SC_IMAGE_LTO. */
typedef enum { SC_IMAGE_CUBIN, SC_IMAGE_PTX, SC_IMAGE_TILE_IR, SC_IMAGE_LTO, SC_IMAGE_OTHER } sc_image_kind;
typedef enum { SC_UNPACKED, SC_LZ4, SC_ZSTD } sc_packing;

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
    /* Filled in by gpu/examine.c. */
    unsigned toolkit; /* that made it; only of the smallest cubin of each architecture */
    const struct sc_image_details *details; /* NULL if its inside has nothing to tell */
} sc_image;

/* What the driver is given at once, and picks one image from: a fatbin, or a bare image. */
typedef struct sc_bundle {
    sc_bytes bytes;
    SC_VEC(sc_image) images;
    bool registered;  /* with the CUDA runtime, which loads it when a kernel of it is used */
    bool relocatable; /* input for a device link, which the driver never sees */
    bool is_empty;    /* that of a source file without kernels or device variables, which nothing loads */
    size_t copies;    /* in a summary: how many further bundles are like it */
} sc_bundle;

typedef struct sc_device_code {
    const char *subject;
    bool is_library;   /* a program need not use all of a library */
    bool stands_alone; /* as a module does, so the images among its data are meant to be loaded */
    bool has_x86_host; /* its host code needs that processor */
    SC_VEC(sc_bundle) bundles;
    const char *damage; /* NULL, or what is wrong with a fatbin */
} sc_device_code;

/* Each adds what it finds. With `in_data`, it also looks among constants and variables. */
void sc_device_code_in_file(sc_arena *arena, const sc_contents *file, sc_device_code *code);
void sc_device_code_in_elf(sc_arena *arena, const sc_elf *elf, bool in_data, sc_device_code *code);

/* The CUDA version of the compiler that made a cubin; 0 if its unpacked start does not say. */
unsigned sc_cubin_toolkit(sc_bytes start);
typedef SC_VEC(sc_bytes) sc_cubin_values;
/* Each value of that attribute in a section such as .nv.info, which may be NULL. */
sc_cubin_values sc_cubin_attributes(sc_arena *arena, const sc_section *section, uint8_t attribute);
