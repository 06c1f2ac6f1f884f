/* What the command uses beyond the public functions. The journal's format is no part of the contract. */
#pragma once

#include "commands/commands.h"

/* The text that explains the end of a job, to free; NULL if nothing does. */
char *sc_explain_job(symcheck_target *target, const sc_job_request *request);
/* Returns whether the usage file was written. */
bool sc_record_job(symcheck_target *target, const sc_job_request *request);
