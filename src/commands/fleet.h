/* One command on each of many machines. Equal machines are checked once. */
#pragma once

#include "check/rules/pipeline.h"
#include "commands/commands.h"
#include "environment/model/selection.h"

typedef struct sc_fleet_work {
    /* May add to its report alone. */
    void (*run)(symcheck_report *report, sc_target *target, const struct sc_fleet_work *work);
    /* What the command has selected. */
    const sc_command *command;
    const sc_job *job;
    const sc_selection *selection;
    const sc_scan_request *scan;
} sc_fleet_work;

void sc_for_each_machine(sc_command *command, const sc_fleet_work *work);
