/* One command under way: its report, and the target that the settings make for it. */
#pragma once

#include "check/settings.h"
#include "core/format/device_code.h"
#include "core/orc/check.h"
#include "core/report/report.h"

typedef struct sc_command {
    symcheck_report *report;
    sc_arena *arena;
    const symcheck_target *settings;
    sc_target target; /* with snapshots, the settings to lay over each */
    sc_link_options link;
    bool probes;
    bool has_own_files; /* so snapshots give only their drivers and their GPUs */
} sc_command;

/* If the settings cannot be used, the report says so as bad input. */
sc_command *sc_command_begin(symcheck_report *report, const symcheck_target *settings, bool has_own_files);
/* Makes the image the command's target, as if it had been given as the sysroot. Its prefixes stay as typed.
 */
void sc_command_enter(sc_command *command, const char *image);
/* Whether it is asked of other machines: of snapshots, of a table of nodes or of several drivers. */
bool sc_has_fleet(const sc_command *command);
/* Whether the files come from snapshots. With a sysroot, a snapshot gives only its driver and its GPUs. */
bool sc_has_snapshot_files(const sc_command *command);
/* Sets the target's driver by a probe, if the settings say so, which loads `codes` if they say that too. */
void sc_probe_driver(sc_arena *arena, const sc_command *command, sc_target *target,
                     const sc_device_code *codes, size_t count);

/* run.c: Runs one command to its report. Running out of memory, or past a limit, ends in a report that says
 * so. */
typedef struct sc_question {
    const symcheck_target *settings;
    void (*answer)(sc_command *command, const void *request);
    const void *request;
    bool has_own_files; /* as in sc_command */
    bool has_no_target; /* so the command has only a report and the settings, which may be NULL */
} sc_question;

/* NULL if memory ran out. */
symcheck_report *sc_ask(sc_question question);
