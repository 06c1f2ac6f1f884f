/* From an environment to a variant of it: what changes, and the one line that does it. */
#pragma once

#include "commands/fix/installers.h"

/* Adds a row to `changes` for each package. NULL if none changes. `changes_lock` makes it a command for the
 * session's project. */
const char *sc_command_line(sc_session *session, const sc_variant *from, const sc_variant *to,
                            bool changes_lock, sc_value *changes);
