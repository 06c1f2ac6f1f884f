/* fix: one command for the environment's installer, which was tried on a variant of it. */
#pragma once

#include "commands/commands.h"
#include "commands/fix/installers.h"

void sc_fix_command(sc_command *command, sc_listener listener);

/* command_line.c: From an environment to a variant of it: what changes, and the one line that does it. */
/* Adds a row to `changes` for each package. NULL if none changes. `changes_lock` makes it a command for the
 * session's project. */
const char *sc_command_line(sc_session *session, const sc_variant *from, const sc_variant *to,
                            bool changes_lock, sc_value *changes);

/* requirements.c: A file of requirements or a lock, installed into a scratch environment so that it can be
 * scanned. */
/* Whether its name says so, or the settings do. */
bool sc_is_requirements_file(const sc_command *command, const char *path);
/* The environment's prefix, which goes away with the command's arena. NULL after a report of bad input. */
const char *sc_install_requirements(const sc_command *command, const char *path);
