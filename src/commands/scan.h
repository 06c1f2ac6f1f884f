/* scan: every module under the paths, each by itself. */
#pragma once

#include "check/command.h"
#include "commands/request.h"
#include "sources/select.h"

void sc_scan_command(sc_command *command, const sc_scan_request *request);
/* Its first step and its last. `checked` is how many modules were. */
sc_selection sc_select_for_scan(sc_command *command, const sc_scan_request *request);
void sc_conclude_scan(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection, size_t checked);
