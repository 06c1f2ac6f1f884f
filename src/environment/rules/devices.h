/* Files that were checked once, judged for one GPU and driver after another. */
#pragma once

#include "check/rules/pipeline.h"
#include "environment/model/model.h"

/* What a file asks of a GPU and a driver. */
typedef struct sc_device_needs {
    sc_device_code code;
    sc_floors floors;
    bool follows_driver; /* a JIT picks the runtime that it is bound to by the driver's major version */
} sc_device_needs;

/* From a job that only summarised. NULL if the file asks nothing. */
const sc_device_needs *sc_keep_device_needs(sc_arena *keep, const sc_job *job);
/* A copy of the model, as it would be if its files had been checked for the target's GPUs and driver. Only
 * the first copy lists the modules. */
sc_model *sc_model_for_device(sc_model *model, sc_target *target);
