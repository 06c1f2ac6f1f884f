/* Runs the pipeline on each file of a selection by itself, on all cores, and then weighs what failed. */
#pragma once

#include "commands/command.h"
#include "commands/request.h"
#include "commands/selection.h"

typedef struct sc_selection {
    const sc_command *command;
    sc_items items;
    const sc_scan_request *request; /* for its progress; may be NULL */
} sc_selection;

/* Returns how many modules were checked. */
size_t sc_survey_files(symcheck_report *report, sc_target *target, const sc_selection *selection);
