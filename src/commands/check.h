/* check and load: the modules that the caller names, linked together. */
#pragma once

#include "check/command.h"
#include "commands/request.h"

void sc_check_command(sc_command *command, const sc_check_request *request);
