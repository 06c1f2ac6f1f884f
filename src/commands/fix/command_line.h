/* From an environment to a variant of it: what changes, and the one line that does it. */
#pragma once

#include "commands/fix/installers.h"

/* Adds a row to `changes` for each package. NULL if none changes. */
const char *sc_command_line(sc_workshop *shop, const sc_variant *from, const sc_variant *to,
                            sc_value *changes);
