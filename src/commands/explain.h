/* explain: the first real failure in a log, and its cause in the files that the log names. */
#pragma once

#include "check/command.h"
#include "commands/request.h"

void sc_explain_command(sc_command *command, const sc_explain_request *request);
