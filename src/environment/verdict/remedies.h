/* Fixes that follow from all findings together. */
#pragma once

#include "check/packages/releases.h"
#include "environment/model/model.h"

/* Narrows the hardware to what also runs on that driver and its GPUs. */
void sc_add_hardware(sc_hardware *hardware, const sc_driver *driver);
/* Gives a command to each error that asks for another build of a package. */
void sc_offer_builds(symcheck_report *report, const sc_model *model, const sc_environment *environment);
/* Gives each printed `symcheck fix` the GPUs and the driver that the finding is about. */
void sc_aim_searches(symcheck_report *report, const sc_model *model);
