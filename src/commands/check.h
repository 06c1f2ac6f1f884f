/* check and load: the modules that the caller names, linked together. */
#pragma once

#include "commands/request.h"
#include "model/command.h"

void sc_check_command(sc_command *command, const sc_check_request *request);
