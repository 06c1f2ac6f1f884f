/* The public functions that run the commands of the full library. */
#include "commands/fix/fix.h"
#include "sources/snapshot/snapshot.h"

#include <limits.h>

static void scan(sc_command *command, const void *request)
{
    sc_scan_command(command, request);
}

symcheck_report *symcheck_scan(symcheck_target *target, const char *const *paths,
                               void (*progress)(void *context, size_t done, size_t total), void *context)
{
    return sc_ask((sc_question){target, scan, &(sc_scan_request){paths, progress, context}});
}

static void supports(sc_command *command, const void *request)
{
    sc_supports_command(command, request);
}

symcheck_report *symcheck_supports(symcheck_target *target, const char *const *paths)
{
    return sc_ask((sc_question){target, supports, &(sc_scan_request){paths}});
}

static void fix(sc_command *command, const void *listener)
{
    sc_fix_command(command, *(const sc_listener *)listener);
}

symcheck_report *symcheck_fix(symcheck_target *target, void (*progress)(void *context, const char *line),
                              void *context)
{
    return sc_ask((sc_question){target, fix, &(sc_listener){progress, context}, .has_own_files = true});
}

static void doctor(sc_command *command, const void *request)
{
    long pid = *(const long *)request;
    if (pid && SC_NATIVE_MACHINE & SC_WINDOWS)
        sc_report_bad_input(command->report, "--pid", "it needs Linux");
    else
        sc_doctor_command(command, pid);
}

symcheck_report *symcheck_doctor(symcheck_target *target, long pid)
{
    /* An environment that the doctor is given is checked on each node, and not looked for there. */
    bool has_own_files = target && target->target.prefixes.count;
    return sc_ask((sc_question){target, doctor, &pid, has_own_files});
}

static void snapshot(sc_command *command, const void *request)
{
    sc_snapshot_command(command, request);
}

symcheck_report *symcheck_snapshot(symcheck_target *target, const char *path, const char *const *also)
{
    return sc_ask((sc_question){target, snapshot, &(sc_snapshot_request){path, also}});
}

static void diff(sc_command *command, const void *request)
{
    const char *const *paths = request;
    symcheck_report *report = command->report;
    if (command->settings) {
        report->strict = command->settings->flags & SYMCHECK_STRICT;
        report->fail_on = command->settings->fail_on;
    }
    sc_strings given = {0};
    for (size_t i = 0; i < 2; i++)
        if (paths[i])
            SC_PUSH(report->arena, given, sc_dup(report->arena, sc_path_from_host(report->arena, paths[i])));
    if (given.count != 2 || !sc_compare_reports(report, given.at[0], given.at[1]))
        sc_snapshot_diff(report, given);
}

symcheck_report *symcheck_diff(const char *snapshot_a, const char *snapshot_b)
{
    return symcheck_diff_for(NULL, snapshot_a, snapshot_b);
}

symcheck_report *symcheck_diff_for(symcheck_target *target, const char *snapshot_a, const char *snapshot_b)
{
    const char *paths[] = {snapshot_a, snapshot_b};
    return sc_ask((sc_question){target, diff, (const void *)paths, .has_no_target = true});
}

static void explain(sc_command *command, const void *request)
{
    sc_explain_command(command, request);
}

symcheck_report *symcheck_explain(const char *log, size_t size)
{
    symcheck_target *target = symcheck_target_new();
    sc_explain_request request = {-1, {(const uint8_t *)log, log ? size : 0}};
    symcheck_report *report = sc_ask((sc_question){target, explain, &request});
    symcheck_target_free(target);
    return report;
}

symcheck_report *symcheck_explain_file(symcheck_target *target, int descriptor)
{
    /* No descriptor has this number, so reading it fails as it should. */
    return sc_ask(
        (sc_question){target, explain, &(sc_explain_request){descriptor < 0 ? INT_MAX : descriptor}});
}

symcheck_report *symcheck_explain_logs(symcheck_target *target, const char *const *paths)
{
    return sc_ask((sc_question){target, explain, &(sc_explain_request){-1, .paths = paths}});
}
