/* Runs a command, and hands out its finished report. */
#pragma once

#include "commands/request.h"
#include "core/report/report.h"

/* If the command runs out of memory or passes a limit, the report says so and holds nothing else. NULL if
 * there is no memory even for that. */
symcheck_report *sc_run(const sc_request *request);
