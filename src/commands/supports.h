/* The GPUs and drivers on which a scan passes. */
#pragma once

#include "commands/request.h"
#include "model/command.h"

void sc_supports_command(sc_command *command, const sc_scan_request *request);
