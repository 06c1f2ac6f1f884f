/* Runs the searches that a later check may run, and writes down every answer that the files gave. */
#pragma once

#include "report/report.h"
#include "target/target.h"

/* `target` must have a tree that nothing else uses. `doctor` is its doctor's finished report. */
sc_value *sc_snapshot_take(sc_arena *arena, sc_target *target, const symcheck_report *doctor,
                           sc_strings also);
