/* snapshot: saves the target, and what the doctor says of it, to a file. */
#pragma once

#include "check/command.h"
#include "commands/request.h"

void sc_snapshot_command(sc_command *command, const sc_snapshot_request *request);
