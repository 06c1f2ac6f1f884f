/* scan: every module under the paths, each by itself. */
#pragma once

#include "commands/request.h"
#include "model/command.h"

void sc_scan_command(sc_command *command, const sc_scan_request *request);
