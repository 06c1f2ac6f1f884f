/* run: what explains the end of a job, from its journal. */
#pragma once

#include "check/command.h"
#include "commands/request.h"

void sc_job_command(sc_command *command, const sc_job_request *request);
