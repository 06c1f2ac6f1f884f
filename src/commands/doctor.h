/* doctor: is the installed stack sound, and what would it load? */
#pragma once

#include "check/command.h"

/* With a process id other than 0, what that process has mapped. */
void sc_doctor_command(sc_command *command, long pid);
/* Adds the section "stack", which a snapshot stores and a diff compares. */
void sc_doctor(symcheck_report *report, const sc_command *command, sc_target *target);
