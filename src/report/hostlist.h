/* Names of machines as ranges, in the notation of Slurm and pdsh. */
#pragma once

#include "base/text.h"

/* gpu01, gpu02, gpu03, gpu07 and login become gpu[01-03,07] and login. */
sc_strings sc_hostlist(sc_arena *arena, sc_strings names);
