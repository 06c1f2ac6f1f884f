/* The GPUs and drivers on which a scan passes. */
#pragma once

#include "check/command.h"
#include "commands/request.h"

void sc_supports_command(sc_command *command, const sc_scan_request *request);
