/* Runs a job as a child, so that its process group, terminal, signals and status are as if it stood in our
 * place. */
#pragma once

/* Returns its status, as waitpid gives it; or -1 if no child can be made. `outputs` are its stdout and its
 * stderr, or -1 for our own. Where the command cannot be started, the child exits with what `refuse` returns.
 */
int supervise(char **words, const int outputs[2], int (*refuse)(const char *program));
/* Ends this process as the job ended. */
_Noreturn void end_like(int status);
