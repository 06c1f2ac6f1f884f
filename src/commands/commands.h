/* The commands of the full library, and what each is asked. */
#pragma once

#include "check/command.h"
#include "check/settings.h"
#include "core/os/program.h"
#include "environment/model/model.h"
#include "sources/select.h"

typedef struct sc_scan_request {
    const char *const *paths;
    void (*progress)(void *context, size_t done,
                     size_t total); /* the caller's own function, with its context */
    void *context;
} sc_scan_request;

typedef struct sc_snapshot_request {
    const char *path;
    const char *const *also;
} sc_snapshot_request;

typedef struct sc_explain_request {
    int descriptor; /* -1 to read the text */
    sc_bytes text;
    const char *const *paths; /* in place of both; may be NULL */
} sc_explain_request;

/* compare.c: What was lost, and what was gained, between two JSON reports. */
/* Returns false, having done nothing, unless one of the two files is a report. */
bool sc_compare_reports(symcheck_report *report, const char *before, const char *after);

/* doctor: is the installed stack sound, and what would it load? */
/* With a process id other than 0, what that process has mapped. */
void sc_doctor_command(sc_command *command, long pid);
/* Adds the section "stack", which a snapshot stores and a diff compares. */
void sc_doctor(symcheck_report *report, const sc_command *command, sc_target *target);

/* explain: the first real failure in a log, and its cause in the files that the log names. */
void sc_explain_command(sc_command *command, const sc_explain_request *request);

/* scan: every module under the paths, each by itself. */
void sc_scan_command(sc_command *command, const sc_scan_request *request);
/* Where nothing was checked, a GPU that was named must not get an "ok". Returns whether one was named. */
bool sc_refuse_empty_gate(symcheck_report *report, const sc_target *target, const char *path);
/* Its first step and its last. `checked` is how many modules were. */
sc_selection sc_select_for_scan(sc_command *command, const sc_scan_request *request);
void sc_conclude_scan(symcheck_report *report, const sc_command *command, sc_target *target,
                      const sc_selection *selection, size_t checked);

/* snapshot: saves the target, and what the doctor says of it, to a file. */
void sc_snapshot_command(sc_command *command, const sc_snapshot_request *request);

/* supports.c: The GPUs and drivers on which a scan passes. */
void sc_supports_command(sc_command *command, const sc_scan_request *request);

/* try.c: --try: runs the trials of each environment, and adds what they show to the findings of the rules. */
/* It does nothing without SYMCHECK_TRY. It adds to the report's summary, so it comes last. */
void sc_try(symcheck_report *report, const sc_command *command, const sc_model *model);
