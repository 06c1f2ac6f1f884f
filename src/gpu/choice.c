#include "gpu/images.h"

#include "core/knowledge/tables.h"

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
    /* CUDA 13 renamed sm_101 to sm_110. */
    const sc_value *older = sc_gpu_row(SC_MIN(built, gpu)), *newer = sc_gpu_row(SC_MAX(built, gpu));
    if (newer && sc_equal(sc_get_text(older, "renamed"), sc_get_text(newer, "arch")))
        return true;
    /* Machine code carries over to later minor versions, but not to or from a Tegra. */
    return image->arch.suffix != 'a' && built / 10 == gpu / 10 && built < gpu &&
           !sc_get_number(older, "tegra") && !sc_get_number(newer, "tegra");
}

unsigned sc_cuda_of_form(const sc_image *image, const char **feature)
{
    sc_strings used =
        SC_STRINGS(image->packing == SC_ZSTD ? "zstd" : "", image->kind == SC_IMAGE_TILE_IR ? "tile-ir" : "",
                   image->concatenated ? "concat" : "");
    unsigned newest = 0;
    SC_EACH (row, sc_known_fatbin_features.members) {
        if (!sc_contains(used, sc_get_text(row->value, "feature")))
            continue;
        unsigned cuda = SC_MAX(image->cuda, sc_cuda_parse(sc_get_text(row->value, "cuda")));
        if (feature && cuda > newest)
            *feature = sc_get_text(row->value, "what");
        newest = SC_MAX(newest, cuda);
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
            (best && merit(driver, image, gpu) <= merit(driver, best, gpu)))
            continue;
        if (!driver->cuda || driver->cuda >= sc_cuda_of_form(image, NULL))
            best = image;
    }
    return best;
}
