/* A file of requirements or a lock, installed into a scratch environment so that it can be scanned. */
#pragma once

#include "check/command.h"

/* Whether its name says so, or the settings do. */
bool sc_is_requirements_file(const sc_command *command, const char *path);
/* The environment's prefix, which goes away with the command's arena. NULL after a report of bad input. */
const char *sc_install_requirements(const sc_command *command, const char *path);
