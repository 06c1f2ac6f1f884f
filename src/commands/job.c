#include "commands/job.h"

#include "base/demangle.h"
#include "base/limits.h"
#include "commands/explain.h"
#include "commands/rules.h"
#include "explain/explain.h"
#include "explain/journal.h"
#include "knowledge/tables.h"
#include "report/group.h"

#include <sys/wait.h>

enum { EXIT_BY_LOADER = 127, EXIT_BY_SIGNAL = 128, MOST_FINDINGS = 3 };

static sc_sightings sightings_in(sc_arena *arena, const char *text)
{
    return sc_find_messages(arena,
                            sc_stream_open(arena, -1, (sc_bytes){(const uint8_t *)text, strlen(text)}));
}

/* It takes a second, so only a job that has something to explain waits for it. */
static void probe_once(sc_command *command)
{
    if (!command->target.driver.probed)
        sc_probe_driver(command->arena, command, &command->target, NULL, 0);
}

static sc_findings problems_in(symcheck_report *checked, symcheck_severity least)
{
    sc_findings problems = {0};
    sc_report_accept(checked);
    SC_EACH (finding, checked->findings)
        if ((*finding)->severity <= least && !(*finding)->accepted)
            SC_PUSH(checked->arena, problems, *finding);
    return sc_group_findings(checked->arena, problems);
}

static symcheck_report *check_file(sc_command *command, const char *path)
{
    symcheck_report *checked = sc_report_like(command->arena, command->report);
    sc_selection selection = {0};
    sc_select_path(checked, &selection, sc_target_place(command->arena, &command->target, path), path);
    if (!checked->bad_input)
        sc_run_rules(checked, command, &command->target, &selection, (sc_progress){0});
    return checked->bad_input ? sc_report_in(command->arena) : checked;
}

static const sc_value *row_for(sc_arena *arena, const sc_refusal *refusal)
{
    const sc_value *row = sightings_in(arena, refusal->text).failure.row;
    SC_EACH (each, sc_known_log_messages.members)
        if (!row && sc_get_number(each->value, "cuda_error") == refusal->error)
            row = each->value;
    return row;
}

/* The caller's own device code, if it has that fault; else whatever compiles for it. */
static sc_finding *cause_in_files(sc_command *command, const sc_refusal *refusal, const sc_value *row,
                                  const char *site)
{
    sc_code code = sc_code_named(sc_get_text(row, "code"));
    if (code == SC_LAUNCH_REJECTED)
        return NULL;
    sc_findings own = problems_in(check_file(command, refusal->caller), SYMCHECK_WARNING);
    SC_EACH (finding, own)
        if ((*finding)->cause.code == code || (*finding)->needs_cuda)
            return *finding;
    return sc_doctors_finding(command, row, site);
}

static const char *product_of(const sc_command *command)
{
    sc_gpus gpus = command->target.driver.gpus;
    if (!gpus.count)
        return NULL;
    return gpus.at[0].name ? gpus.at[0].name : sc_gpu_name(command->arena, gpus.at[0].arch);
}

static bool explain_refusal(sc_command *command, const sc_refusal *refusal, const char *site,
                            bool was_ignored)
{
    sc_arena *arena = command->arena;
    const sc_value *row = row_for(arena, refusal);
    if (!row)
        return false;
    probe_once(command);
    sc_finding *finding = cause_in_files(command, refusal, row, site);
    if (finding)
        SC_PUSH(arena, command->report->findings, finding);
    else
        finding = sc_add_row_finding(command->report, row, SYMCHECK_ERROR, refusal->caller);
    finding->severity = was_ignored ? SYMCHECK_WARNING : SYMCHECK_ERROR;
    const sc_package *package = sc_package_of(arena, command->target.catalogs,
                                              (sc_place){command->target.tree, refusal->caller}, NULL);
    const char *gpu = product_of(command);
    sc_add_facts(finding, SC_FACTS({"kernel", refusal->kernel ? sc_readable(arena, refusal->kernel) : NULL},
                                   {"_ignored", was_ignored ? "" : NULL},
                                   {"caller", package ? sc_format(arena, "%s, of %s", refusal->caller,
                                                                  sc_package_title(arena, package))
                                                      : refusal->caller},
                                   {"driver_said", sc_format(arena, "%s%s%s", refusal->reason,
                                                             gpu ? ", on " : "", gpu ? gpu : "")}));
    return true;
}

/* The first launch that failed. Libraries try images and go on without them, so of those only the last may
 * count. */
static const sc_refusal *refusal_to_explain(const sc_journal *journal, bool may_be_load)
{
    const sc_refusal *last = NULL;
    SC_EACH (refusal, journal->refusals) {
        if (refusal->is_of_launch)
            return refusal;
        last = may_be_load ? refusal : NULL;
    }
    return last;
}

static bool speaks_of_gpu(const char *text)
{
    static const char *const words[] = {"cuda",   "cufft", "cublas", "cudnn", "cusolver", "cusparse",
                                        "curand", "nccl",  "kernel", "gpu",   "launch"};
    for (size_t i = 0; text && i < SC_COUNT(words); i++)
        if (strcasestr(text, words[i]))
            return true;
    return false;
}

/* A catalog looks up only the owners of native files. */
static const sc_package *package_at(sc_command *command, const char *path)
{
    const char *site = sc_site_above(command->arena, path),
               *row_path = site ? sc_path_below(path, site) : NULL;
    if (!row_path)
        return NULL;
    const sc_catalog *catalog = sc_catalog_at(command->arena, command->target.catalogs,
                                              (sc_place){command->target.tree, site}, SC_PIP);
    SC_EACH (package, catalog->packages)
        SC_EACH (row, package->files)
            if (sc_equal(row->path, row_path))
                return package;
    return NULL;
}

/* The doctor's errors on the packages of those files. */
static void check_packages_of(sc_command *command, sc_strings paths)
{
    sc_arena *arena = command->arena;
    sc_strings names = {0};
    const char *site = NULL;
    SC_EACH (path, paths) {
        const sc_package *package = package_at(command, *path);
        if (package) {
            sc_add_once(arena, &names, package->name);
            site = package->site;
        }
    }
    if (!site)
        return;
    probe_once(command);
    sc_findings errors = problems_in(sc_examine_site(command, site), SYMCHECK_ERROR);
    SC_EACH (error, errors)
        if (sc_contains(names, sc_fact_of(*error, "package").text) &&
            command->report->findings.count < MOST_FINDINGS)
            SC_PUSH(arena, command->report->findings, *error);
}

/* The file of the innermost frame, unless the exception is of a kind that a program's own mistakes raise. */
static sc_strings file_that_raised(sc_arena *arena, const char *traceback, const char *exception)
{
    static const char *ordinary[] = {"ValueError*",        "TypeError*",         "KeyError*", "IndexError*",
                                     "ZeroDivisionError*", "KeyboardInterrupt*", "NameError*"};
    const char *frame = NULL;
    for (const char *at = traceback; (at = strstr(at, "File \"")); at++)
        frame = at + strlen("File \"");
    if (!frame || !exception || sc_glob_any((sc_strings){ordinary, SC_COUNT(ordinary)}, exception))
        return (sc_strings){0};
    return sc_list_of(arena, sc_dup_n(arena, frame, strcspn(frame, "\"")));
}

static void explain_exception(sc_command *command, const sc_journal *journal, const char *traceback,
                              const char *site)
{
    sc_sightings seen = sightings_in(command->arena, traceback);
    sc_outcome_of_log outcome = sc_outcome_in(&seen);
    bool may_be_refusal =
        outcome == SC_OUR_FAILURE || (outcome == SC_UNKNOWN_ERROR && speaks_of_gpu(seen.ending.quote));
    const sc_refusal *refusal = refusal_to_explain(journal, may_be_refusal && !seen.failure.names.count);
    if (refusal && explain_refusal(command, refusal, site, !may_be_refusal) && may_be_refusal)
        return;
    if (outcome == SC_OUR_FAILURE) {
        probe_once(command);
        /* The line's number in a traceback would mislead. */
        sc_finding *finding = sc_explain_failure(command, &seen);
        SC_EACH (fact, finding->facts)
            if (sc_equal(fact->name, "line") || sc_ends(fact->name, "_line"))
                fact->name = "_in_traceback";
    } else if (outcome == SC_UNKNOWN_ERROR) {
        check_packages_of(command, file_that_raised(command->arena, traceback, seen.ending.quote));
    }
}

/* The first that is no follower's, such as a launcher's own. */
static const char *first_exception(sc_arena *arena, const sc_journal *journal)
{
    SC_EACH (text, journal->exceptions) {
        sc_sightings seen = sightings_in(arena, *text);
        if (sc_outcome_in(&seen) != SC_ONLY_FOLLOWERS &&
            !sc_starts(seen.ending.quote ? seen.ending.quote : "", "subprocess."))
            return *text;
    }
    return NULL;
}

/* A shell or a launcher passes a crash on as a status. */
static bool has_crashed(int status, const sc_journal *journal)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_BY_SIGNAL;
    return number == SIGSEGV || number == SIGABRT || number == SIGILL || number == SIGBUS ||
           number == EXIT_BY_LOADER - EXIT_BY_SIGNAL || journal->exceptions.count;
}

void sc_job_command(sc_command *command, const sc_job_request *request)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    report->is_of_job = true;
    sc_bytes bytes = {0};
    (void)sc_file_read(arena, request->journal, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL);
    sc_journal journal = sc_journal_read(arena, bytes);
    const char *site = NULL, *traceback = request->status ? first_exception(arena, &journal) : NULL;
    SC_EACH (path, journal.imports)
        site = site ? site : sc_site_above(arena, *path);
    bool was_stopped = WIFSIGNALED(request->status) && !has_crashed(request->status, &(sc_journal){0});
    const sc_refusal *refusal = refusal_to_explain(&journal, request->status && !was_stopped);
    if (journal.to_tell)
        sc_set_text(report->sections, "to_tell", journal.to_tell);
    if (journal.is_told || journal.to_tell)
        return;
    if (traceback) {
        explain_exception(command, &journal, traceback, site);
    } else if (!(refusal && explain_refusal(command, refusal, site, !request->status || was_stopped)) &&
               has_crashed(request->status, &journal) && request->status) {
        const char *program = strchr(request->program, '/')
                                  ? request->program
                                  : sc_which(arena, &command->target, request->program);
        report->findings =
            program ? problems_in(check_file(command, program), SYMCHECK_ERROR) : (sc_findings){0};
        if (!report->findings.count)
            check_packages_of(command, journal.imports);
    }
}
