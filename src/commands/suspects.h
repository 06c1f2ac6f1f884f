/* run: checks what a failed job has used, where its last words name no cause. */
#pragma once

#include "model/command.h"

/* It takes a second, so only a job that has something to explain waits for it. */
void sc_probe_once(sc_command *command);
/* The problems of that file, grouped, down to that severity. */
sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least);
/* Reports on the packages that an unknown exception was raised through; or, where the job's own code asks for
 * the GPU, on all of `imports`. */
void sc_explain_unknown_exception(sc_command *command, sc_strings imports, const char *traceback,
                                  const char *exception);
/* Reports on the programs among the command's words, and else on the packages of `imports`. */
void sc_explain_crash(sc_command *command, const char *const *words, sc_strings imports, bool is_by_loader);
