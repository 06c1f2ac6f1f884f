/* The environment variables that matter to a check. */
#pragma once

#include "target/target.h"

/* Those that a check reads, and their misspellings: all that a snapshot keeps. */
sc_variables sc_variables_read(sc_arena *arena, const sc_target *target);
