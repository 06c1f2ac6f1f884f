/* One library's needs against its scope: first versions, then symbols. */
#pragma once

#include "core/loader/process.h"

/* Adds its faults to the opening, whose scope must be marked. */
void sc_link_library(sc_process *process, sc_opening *opening, sc_library *library, bool with_bindings);
