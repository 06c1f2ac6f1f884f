/* explain: the first real failure in a log, and its cause in the files that the log names. */
#pragma once

#include "check/command.h"
#include "commands/request.h"
#include "observe/logs/messages.h"

void sc_explain_command(sc_command *command, const sc_explain_request *request);
/* Adds the finding for a failure of ours, with what this machine's files tell of it. */
sc_finding *sc_explain_failure(sc_command *command, const sc_sightings *seen);
/* The doctor's finding in the site that bears on a row of tables/log_messages.json; or NULL. */
sc_finding *sc_doctors_finding(sc_command *command, const sc_value *row, const char *site);
