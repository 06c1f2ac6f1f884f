/* Independent jobs on all cores. */
#pragma once

#include "core/base/arena.h"

#include <sys/types.h>

/* Runs job(worker_arena, context, index) for each index below count. What a job leaves in its worker's
 * arena lives as long as `arena`. If a job unwinds, so does this call, once all workers have stopped. */
void sc_parallel(sc_arena *arena, size_t count, void (*job)(sc_arena *, void *, size_t), void *context);

/* For a child that is to work beside this thread. It is free to move again afterwards. */
void sc_move_to_another_core(pid_t child);
