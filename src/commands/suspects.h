/* run and explain: checks what a failed job has used, where its last words name no cause. */
#pragma once

#include "check/command.h"
#include "observe/logs/ending.h"

/* It takes a second, so only a job that has something to explain waits for it. */
void sc_probe_once(sc_command *command);
/* What the doctor finds in the site, or else in the target's environment. `site` may be NULL. */
symcheck_report *sc_examine_site(sc_command *command, const char *site);
/* The problems of that file, grouped, down to that severity. */
sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least);
/* Reports on the packages that an unknown exception was raised through; or, where the job's own code asks for
 * the GPU, on all of `imports`. */
void sc_explain_unknown_exception(sc_command *command, sc_strings imports, const char *traceback,
                                  const char *exception);
/* The same for a log's last exception, if that is a failed import. Returns whether it has found a cause. */
bool sc_explain_failed_import(sc_command *command, const sc_ending *ending);

/* glibc's loader ends with 127, but with 1 where a symbol version is missing. */
typedef enum { SC_BY_CRASH, SC_BY_LOADER, SC_BY_STATUS_1 } sc_job_end;
/* Reports on the program that the command's words start, and else on the packages of `imports`. */
void sc_explain_end(sc_command *command, const char *const *words, sc_strings imports, sc_job_end end);
