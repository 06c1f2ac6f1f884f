/* One temporary file for the contents of many, such as the members of wheels, which would not fit in memory.
 * Threads may share it. */
#pragma once

#include "core/fs/backing.h"

typedef struct sc_spool sc_spool;

/* It lives as long as the arena. The file is made when it is first needed. */
sc_spool *sc_spool_new(sc_arena *arena);
/* Sets room aside in the file and returns true, unless that much may as well stay in memory. */
bool sc_spool_reserve(sc_arena *arena, sc_spool *spool, uint64_t size, sc_backing *room);
