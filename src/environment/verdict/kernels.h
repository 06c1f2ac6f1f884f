/* One GPU that many packages have no kernels for is one cause. */
#pragma once

#include "environment/model/model.h"

void sc_join_lacks_of_kernels(const sc_model *model);
