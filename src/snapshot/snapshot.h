/* A target, written down. docs/snapshots.md gives the format. */
#pragma once

#include "target/target.h"

#include <symcheck/symcheck.h>

/* `target` must have a tree that nothing else uses. `stack` is the report of its doctor. */
sc_value *sc_snapshot_take(sc_arena *arena, sc_target *target, const symcheck_report *doctor,
                           sc_strings also);
/* NULL, with the problem, for what is not a snapshot. */
const sc_value *sc_snapshot_parse(sc_arena *arena, sc_bytes text, const char **problem);
/* Turns `target` into the snapshot's, but for what the user has set in it. Returns NULL, or the problem. */
const char *sc_snapshot_restore(sc_arena *arena, const sc_value *snapshot, sc_target *target);
/* What the doctor said when the snapshot was taken. */
void sc_snapshot_report(symcheck_report *report, const sc_value *snapshot);
/* The text after the host's name: equal machines are equal in it. */
sc_bytes sc_snapshot_identity(sc_bytes text);
void sc_snapshot_diff(symcheck_report *report, const sc_value *before, const sc_value *after);
