/* The commands of the full library, and what each is asked. */
#pragma once

#include "environment/rules/rules.h"
#include "observe/logs/messages.h"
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
bool sc_refuse_empty_gate(symcheck_report *report, const sc_target *target, const char *path,
                          const sc_fact *facts);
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

/* fleet.c: One command on each of many machines. Equal machines are checked once. */
typedef struct sc_fleet_work {
    /* May add to its report alone. */
    void (*run)(symcheck_report *report, sc_target *target, const struct sc_fleet_work *work);
    /* What the command has selected. */
    const sc_command *command;
    const sc_job *job;
    const sc_selection *selection;
    const sc_scan_request *scan;
} sc_fleet_work;

void sc_for_each_machine(sc_command *command, const sc_fleet_work *work);

/* job.c: run: what explains the end of a job, from its journal and its output. */
typedef struct sc_job_request {
    const char *journal, *const *words;
    int status; /* as waitpid gives it */
    const char *output;
    size_t output_size;
    bool is_heard;      /* the output has its stderr */
    const char *record; /* the usage file to write; may be NULL */
} sc_job_request;

void sc_job_command(sc_command *command, const sc_job_request *request);
void sc_record_command(sc_command *command, const sc_job_request *request);

/* look_up.c: run and explain: what this machine's files tell of a job's last words. */
/* It takes a second, so only a job that has something to explain waits for it. */
void sc_probe_once(sc_command *command);
/* It no longer says that a root cannot be imported. */
void sc_forget_root(sc_finding *finding);
/* The problems of that file or directory, grouped, down to that severity. */
sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least);
/* The doctor's finding in the site that bears on a row of tables/log_messages.json; or NULL. */
sc_finding *sc_doctors_finding(sc_command *command, const sc_value *row, const char *site);
/* Adds the finding for a failure of ours, with what the files tell of the names in it. `site` is for a log
 * that names none, and may be NULL. */
sc_finding *sc_explain_failure(sc_command *command, const sc_messages *seen, const char *site);
/* The errors of the packages that hold those files, of what they require, and of the machine; and a warning
 * that the exception bears out. `exception` is NULL for a crash. */
sc_findings sc_problems_of_packages(sc_command *command, sc_strings paths, const char *exception);
/* The site and the package that hold the file, or NULL. */
const char *sc_site_holding(sc_command *command, const char *path);
const sc_package *sc_package_holding(sc_command *command, const char *path);

/* rules.c: What scan, doctor and explain do with what they have selected: every rule, the load graph, and the
 * judge.
 */
typedef struct sc_checked {
    sc_model *model;
    size_t modules; /* that were checked */
} sc_checked;

/* A selection that has `models` is read once, however many GPUs and drivers it is judged for. The report must
 * then lie in the command's arena. */
sc_checked sc_run_rules(symcheck_report *report, const sc_command *command, sc_target *target,
                        const sc_selection *selection, sc_progress progress);
