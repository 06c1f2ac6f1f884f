/* Packages that were installed for another system, processor or C library. */
#pragma once

#include "model/model.h"

void sc_check_platforms(symcheck_report *report, const sc_model *model,
                        const sc_selected_environment *selected);
