/* Start-up is most of a command's cost, and page faults are most of that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Lets a short check run LLVM in this process, since a fork would cost more than the link. If LLVM then
 * crashes, exits or hangs, the command starts again, and there this returns false: the link must be isolated.
 */
bool begin_trial(char **words);
/* Call it before anything is printed. */
void end_trial(void);
