/* Snapshots: taking, finding, reading and comparing them. */
#pragma once

#include "check/target/target.h"
#include "core/report/report.h"

/* take.c: Runs the searches that a later check may run, and writes down every answer that the files gave. */
/* `target` must have a tree that nothing else uses. `doctor` is its doctor's finished report. */
sc_value *sc_snapshot_take(sc_arena *arena, sc_target *target, const symcheck_report *doctor,
                           sc_strings also);

/* find.c: The snapshots that paths stand for: each file, and every snapshot below each directory. */
typedef struct sc_snapshot_file {
    const char *path;
    const char *machine; /* its name without .json, or as much of its path as tells it from the others */
} sc_snapshot_file;
typedef SC_VEC(sc_snapshot_file) sc_snapshot_files;

/* The report gains what was left out or cannot be read. */
sc_snapshot_files sc_find_snapshots(symcheck_report *report, sc_strings paths);

/* diff.c: How two snapshots differ, with what can change a result first. */
/* Each path is a snapshot or a directory of them. Of more than two, it lists the machines that differ from
 * most. */
void sc_snapshot_diff(symcheck_report *report, sc_strings paths);

/* read.c: Reads a snapshot, and makes a target of it. docs/deployment.md gives the format. */
enum { SC_SNAPSHOT_FORMAT = 2 };

/* NULL if the report has gained the reason. */
const sc_value *sc_snapshot_parse(symcheck_report *report, const char *path, sc_bytes text);
const sc_value *sc_snapshot_read(symcheck_report *report, const char *path);
/* Turns `target` into the snapshot's, but for what the user has set in it. Returns NULL, or the problem. */
const char *sc_snapshot_restore(sc_arena *arena, const sc_value *snapshot, sc_target *target);
/* The driver that a container would be given there, as a stated one. It is not `stated` if there is none. */
sc_driver sc_snapshot_node(sc_arena *arena, const sc_value *snapshot);
/* Adds a note if it is of a format that records less than today's. Returns whether it is. */
bool sc_note_old_format(symcheck_report *report, const sc_value *snapshot, const char *machine);
/* What the doctor said when the snapshot was taken. */
void sc_snapshot_report(symcheck_report *report, const sc_value *snapshot);
/* The text after the host's name: equal machines are equal in it. */
sc_bytes sc_snapshot_identity(sc_bytes text);
