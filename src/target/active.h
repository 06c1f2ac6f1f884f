/* Which Python a job on the target would run. */
#pragma once

#include "target/target.h"

/* The directories in which it finds packages. Call it once before threads share the target. */
sc_strings sc_sites(sc_arena *arena, sc_target *target);
