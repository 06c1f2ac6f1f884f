/* Is the driver new enough for the runtimes, the packages and the Driver API functions in use? */
#pragma once

#include "diagnose/diagnosis.h"

/* The runtimes and Driver API functions that the resolution uses. */
void sc_check_floors(sc_diagnosis *diagnosis);
void sc_check_package_floors(symcheck_report *report, const sc_target *target, sc_packages packages);
/* The profile's row for this library, or NULL. */
const sc_value *sc_floor_of(sc_arena *arena, const sc_target *target, const char *path, const sc_file *file);
