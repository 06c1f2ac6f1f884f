/* cuTile's compiler, tileiras, and the ptxas and libnvvm that it uses. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* Describes them in `compilers`. */
/* "13.0.88", as a tool of the CUDA toolkit states it in its own bytes; NULL if it does not. */
const char *sc_tool_release(sc_arena *arena, const sc_target *target, const char *path);
void sc_check_toolkit(symcheck_report *report, const sc_target *target, sc_packages packages,
                      sc_value *compilers);
