/* scan: every module under the paths, each by itself. */
#pragma once

#include "check/command.h"
#include "commands/request.h"
#include "sources/select.h"

void sc_scan_command(sc_command *command, const sc_scan_request *request);
/* Where nothing was checked, a GPU that was named must not get an "ok". Returns whether one was named. */
bool sc_refuse_empty_gate(symcheck_report *report, const sc_target *target, const char *path);
/* Its first step and its last. `checked` is how many modules were. */
sc_selection sc_select_for_scan(sc_command *command, const sc_scan_request *request);
void sc_conclude_scan(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection, size_t checked);
