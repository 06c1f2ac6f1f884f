/* Fixes that follow from all findings together. */
#pragma once

#include "check/packages/releases.h"
#include "environment/model/model.h"

/* What a build must serve to run on the target. */
sc_hardware sc_hardware_of(const sc_driver *driver);
/* Gives a command to each error that asks for another build of a package. */
void sc_offer_builds(symcheck_report *report, const sc_model *model, const sc_environment *environment);
/* Gives each printed `symcheck fix` the GPUs and the driver that the finding is about. */
void sc_aim_searches(symcheck_report *report, const sc_model *model);
