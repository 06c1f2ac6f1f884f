/* fix: one command for the environment's installer, which was tried on a variant of it. */
#pragma once

#include "check/command.h"
#include "commands/commands.h"

void sc_fix_command(sc_command *command, sc_listener listener);
