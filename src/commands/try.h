/* --try: runs the trials of each environment, and adds what they show to the findings of the rules. */
#pragma once

#include "environment/model/model.h"

/* It does nothing without SYMCHECK_TRY. It adds to the report's summary, so it comes last. */
void sc_try(symcheck_report *report, const sc_command *command, const sc_model *model);
