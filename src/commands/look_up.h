/* run and explain: what this machine's files tell of a job's last words. */
#pragma once

#include "check/command.h"
#include "observe/logs/messages.h"

/* It takes a second, so only a job that has something to explain waits for it. */
void sc_probe_once(sc_command *command);
/* The problems of that file or directory, grouped, down to that severity. */
sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least);
/* The doctor's finding in the site that bears on a row of tables/log_messages.json; or NULL. */
sc_finding *sc_doctors_finding(sc_command *command, const sc_value *row, const char *site);
/* Adds the finding for a failure of ours, with what the files tell of the names in it. `site` is for a log
 * that names none, and may be NULL. */
sc_finding *sc_explain_failure(sc_command *command, const sc_messages *seen, const char *site);
/* The errors of the packages that hold those files, of what they require, and of the machine; and a warning
 * that the exception bears out. `exception` is NULL for a crash. */
sc_findings sc_problems_of_packages(sc_command *command, sc_strings paths, const char *exception);
/* The site and the package that hold the file, or NULL. */
const char *sc_site_holding(sc_command *command, const char *path);
const sc_package *sc_package_holding(sc_command *command, const char *path);
