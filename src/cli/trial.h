/* A short check's way around the cost of isolating its link. */
#pragma once

#include <stdbool.h>

/* Lets a short check run LLVM in this process, since a fork would cost more than the link. If LLVM then
 * crashes, exits or hangs, the command starts again, and there this returns false: the link must be isolated.
 */
bool begin_trial(char **words);
/* Call it before anything is printed. */
void end_trial(void);
