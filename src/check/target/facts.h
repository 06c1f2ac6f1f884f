/* What is found out about a target on request. */
#pragma once

#include "check/target/target.h"

/* active.c: Which Python a job on the target would run. */
/* The directories in which it finds packages. Call it once before threads share the target. */
sc_strings sc_sites(sc_arena *arena, sc_target *target);

/* system.c: The operating system and the Python of a target, as a bug report should give them. */
sc_value *sc_describe_system(sc_arena *arena, sc_target *target);

/* variables.c: The environment variables that matter to a check. */
/* Those that a check reads, and their misspellings: all that a snapshot keeps. */
sc_variables sc_variables_read(sc_arena *arena, const sc_target *target);
