/* Which image of a fatbin the driver takes for a GPU. */
#pragma once

#include "core/format/device_code.h"
#include "gpu/driver.h"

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
