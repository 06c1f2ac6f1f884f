#include "gpu/images.h"

#include "core/knowledge/tables.h"
#include "gpu/versions.h"

/* CUDA 13 renamed sm_101 to sm_110. */
static unsigned current_number(unsigned arch)
{
    const char *renamed = sc_get_text(sc_gpu_row(arch), "renamed");
    return renamed ? sc_arch_parse(renamed).number : arch;
}

static bool is_tegra(unsigned arch)
{
    return sc_get_number(sc_gpu_row(arch), "tegra");
}

/* The CUDA C++ Programming Guide, "Binary Compatibility" and "Feature Availability". */
bool sc_image_runs_on(const sc_image *image, unsigned gpu)
{
    unsigned built = image->arch.number;
    if (image->kind >= SC_IMAGE_LTO || built == gpu)
        return image->kind < SC_IMAGE_LTO;
    /* Plain PTX, and Tile IR, are compiled for whatever later GPU is there. */
    if (image->kind != SC_IMAGE_CUBIN && !image->arch.suffix && built < gpu)
        return true;
    /* This spares most images the table. */
    if (built / 10 != gpu / 10 && SC_MIN(built, gpu) % 10 == 0)
        return false;
    if (current_number(built) == current_number(gpu))
        return true;
    /* Machine code carries over to later minor versions, but not to or from a Tegra. */
    return image->arch.suffix != 'a' && built / 10 == gpu / 10 && built < gpu && !is_tegra(built) &&
           !is_tegra(gpu);
}

static bool uses(const sc_image *image, const char *feature)
{
    return (image->packing == SC_ZSTD && sc_equal(feature, "zstd")) ||
           (image->concatenated && sc_equal(feature, "concat")) ||
           (image->kind == SC_IMAGE_TILE_IR && sc_equal(feature, "tile-ir"));
}

sc_new_feature sc_feature_too_new(const sc_driver *driver, const sc_image *image)
{
    sc_new_feature newest = {0};
    SC_EACH (row, sc_known_fatbin_features.members) {
        if (!uses(image, sc_get_text(row->value, "feature")))
            continue;
        unsigned cuda = sc_cuda_parse(sc_get_text(row->value, "cuda"));
        cuda = image->cuda > cuda ? image->cuda : cuda;
        if (sc_driver_is_below(driver, cuda) && cuda > newest.cuda)
            newest = (sc_new_feature){sc_get_text(row->value, "what"), cuda};
    }
    return newest;
}

bool sc_is_ptx_too_new(const sc_driver *driver, const sc_image *image)
{
    return image->kind == SC_IMAGE_PTX && sc_driver_is_below(driver, sc_cuda_of_ptx(image->isa));
}

/* A cubin comes before PTX, and the nearest architecture first. The driver takes the nearest PTX even if it
 * cannot compile that; where the GPU is unknown, that is not assumed. */
static unsigned merit(const sc_driver *driver, const sc_image *image, unsigned gpu)
{
    unsigned rank = 2;
    if (image->kind != SC_IMAGE_CUBIN)
        rank = gpu || !sc_is_ptx_too_new(driver, image);
    return rank << 24 | (image->arch.number & 0xffff) << 1 | (image->arch.suffix != 0);
}

const sc_image *sc_choose_image(const sc_driver *driver, const sc_bundle *bundle, unsigned gpu)
{
    const sc_image *best = NULL;
    SC_EACH (image, bundle->images) {
        bool fits = gpu ? sc_image_runs_on(image, gpu) : image->kind < SC_IMAGE_LTO;
        if (!fits || (driver->forces_ptx_jit && image->kind == SC_IMAGE_CUBIN) ||
            sc_feature_too_new(driver, image).feature)
            continue;
        if (!best || merit(driver, image, gpu) > merit(driver, best, gpu))
            best = image;
    }
    return best;
}
