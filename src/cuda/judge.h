/* Will the driver take this device code? */
#pragma once

#include "cuda/driver.h"
#include "format/device_code.h"
#include "report/report.h"

#include <symcheck/symcheck.h>

/* Returns whether a GPU will need PTX compiled. `first_bundle` is the index of the module's first bundle
 * among those that the probe was given. */
bool sc_judge_device_code(symcheck_report *report, const sc_device_code *code, const sc_driver *driver,
                          size_t first_bundle);
sc_value *sc_list_images(sc_arena *arena, const sc_device_code *code);
