/* Missing names that belong to the C library or to a compiler's runtime; tables/system_libraries.json lists
 * them. */
#pragma once

#include "diagnose/diagnosis.h"

/* `name` may be NULL. */
bool sc_is_system_library(const char *name);
void sc_claim_system_libraries(sc_diagnosis *diagnosis, sc_miss *miss);
