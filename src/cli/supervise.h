/* Runs a job as a child, so that its streams, terminal, signals and status are as if it stood in our place.
 */
#pragma once

/* Returns its status, as waitpid gives it; or -1 if no child can be made. Where the command cannot be
 * started, the child calls `refuse` and exits with what that returns. */
int supervise(char **words, int (*refuse)(const char *program));
/* Ends this process as the job ended. */
_Noreturn void end_like(int status);
