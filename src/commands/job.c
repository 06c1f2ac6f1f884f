#include "commands/job.h"

#include "commands/explain.h"
#include "commands/suspects.h"
#include "core/base/demangle.h"
#include "core/base/limits.h"
#include "core/knowledge/tables.h"
#include "gpu/images.h"
#include "observe/logs/explain.h"
#include "observe/logs/journal.h"

#include <sys/wait.h>

enum { EXIT_BY_LOADER = 127, EXIT_BY_SIGNAL = 128 };

static sc_sightings sightings_in(sc_arena *arena, const char *text)
{
    return sc_find_messages(arena,
                            sc_stream_open(arena, -1, (sc_bytes){(const uint8_t *)text, strlen(text)}));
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
    sc_findings own = sc_problems_of_file(command, refusal->caller, SYMCHECK_WARNING);
    SC_EACH (finding, own)
        if ((*finding)->cause.code == code || (*finding)->needs_cuda)
            return *finding;
    sc_finding *other = sc_doctors_finding(command, row, site);
    return other && !sc_fact_of(other, "files").list.count ? other : NULL;
}

static const char *product_of(const sc_command *command)
{
    sc_gpus gpus = command->target.driver.gpus;
    if (!gpus.count)
        return NULL;
    return gpus.at[0].name ? gpus.at[0].name : sc_gpu_name(command->arena, gpus.at[0].arch);
}

/* For a lack of registers the driver names neither the kernel nor a number. */
static sc_strings register_limits(sc_command *command, const sc_refusal *refusal)
{
    sc_arena *arena = command->arena;
    sc_gpus gpus = command->target.driver.gpus;
    if (refusal->error != SC_OUT_OF_RESOURCES || !gpus.count)
        return (sc_strings){0};
    sc_contents caller = sc_contents_of(arena, sc_open(arena, command->target.tree, refusal->caller));
    sc_device_code code = {0};
    sc_device_code_in_file(arena, &caller, &code);
    return sc_register_limits(arena, &code, gpus.at[0].arch);
}

static bool explain_refusal(sc_command *command, const sc_refusal *refusal, const char *site,
                            bool was_ignored)
{
    sc_arena *arena = command->arena;
    const sc_value *row = row_for(arena, refusal);
    if (!row)
        return false;
    sc_probe_once(command);
    sc_finding *finding = cause_in_files(command, refusal, row, site);
    if (finding)
        SC_PUSH(arena, command->report->findings, finding);
    else
        finding = sc_add_row_finding(command->report, row, SC_FAILS, refusal->caller);
    sc_mark_seen(finding, was_ignored ? SC_MAY_FAIL : SC_FAILS);
    const sc_package *package = sc_package_of(arena, command->target.catalogs,
                                              (sc_place){command->target.tree, refusal->caller}, NULL);
    /* A file of no package may have been built just now, as a variable said. */
    sc_finding *builder = site && !package ? sc_doctors_finding(command, row, site) : NULL;
    if (builder && sc_fact_of(builder, "jit").text && !sc_equal(builder->subject, finding->subject)) {
        sc_mark_seen(builder, finding->effect);
        SC_PUSH(arena, command->report->findings, builder);
    }
    const char *gpu = product_of(command);
    sc_add_facts(finding, SC_FACTS({"kernel", refusal->kernel ? sc_readable(arena, refusal->kernel) : NULL},
                                   {"register_limits", .list = register_limits(command, refusal)},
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

/* A bare `assert torch.cuda.is_available()` has its words in the traceback alone. */
static const char *words_of(sc_arena *arena, const char *traceback, const char *exception)
{
    const char *words = exception;
    for (const char *at = traceback;
         sc_equal(exception, "AssertionError") && (at = strstr(at, "    assert ")); at++)
        words = sc_dup_n(arena, at, strcspn(at, "\n"));
    return words;
}

static void explain_exception(sc_command *command, const sc_journal *journal, const char *traceback,
                              const char *site)
{
    sc_sightings seen = sightings_in(command->arena, traceback);
    sc_outcome_of_log outcome = sc_outcome_in(&seen);
    bool may_be_refusal = outcome == SC_OUR_FAILURE ||
                          (outcome == SC_UNKNOWN_ERROR &&
                           sc_speaks_of_gpu(words_of(command->arena, traceback, seen.ending.quote)));
    const sc_refusal *refusal = refusal_to_explain(journal, may_be_refusal && !seen.failure.names.count);
    if (refusal && explain_refusal(command, refusal, site, !may_be_refusal) && may_be_refusal)
        return;
    if (outcome == SC_OUR_FAILURE) {
        sc_probe_once(command);
        /* A built-in function leaves no frame of its package, and JAX hides its frames. */
        seen.failure.site = seen.failure.site ? seen.failure.site : site;
        /* The line's number in a traceback would mislead. */
        sc_finding *finding = sc_explain_failure(command, &seen);
        SC_EACH (fact, finding->facts)
            if (sc_equal(fact->name, "line") || sc_ends(fact->name, "_line"))
                fact->name = "_in_traceback";
    } else if (outcome == SC_UNKNOWN_ERROR && !command->report->findings.count) {
        sc_explain_unknown_exception(command, journal->imports, traceback, seen.ending.quote);
    }
}

/* Of ranks the first counts, unless it is a follower or a launcher. But a process that is no rank may survive
 * a child, such as a probe, and then fail for a reason of its own. */
static const sc_death *death_to_explain(sc_arena *arena, const sc_journal *journal)
{
    const sc_death *chosen = NULL;
    SC_EACH (death, journal->deaths) {
        sc_sightings seen =
            death->kind == SC_BY_EXCEPTION ? sightings_in(arena, death->text) : (sc_sightings){0};
        sc_outcome_of_log outcome = death->kind == SC_BY_EXCEPTION ? sc_outcome_in(&seen) : SC_OUR_FAILURE;
        if (outcome == SC_ONLY_FOLLOWERS ||
            sc_starts(seen.ending.quote ? seen.ending.quote : "", "subprocess."))
            continue;
        bool has_own_reason = outcome < SC_UNKNOWN_ERROR || sc_is_programs_mistake(seen.ending.quote);
        if (!chosen || (!chosen->rank && !death->rank && has_own_reason))
            chosen = death;
    }
    return chosen;
}

/* A shell or a launcher passes a crash on as a status. */
static bool has_crashed(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_BY_SIGNAL;
    return number == SIGSEGV || number == SIGABRT || number == SIGILL || number == SIGBUS;
}

void sc_job_command(sc_command *command, const sc_job_request *request)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    report->is_of_job = true;
    sc_bytes bytes = {0};
    (void)sc_file_read(arena, request->journal, SC_MAX_TEXT_SIZE, SC_COPY_FILE, &bytes, NULL);
    sc_journal journal = sc_journal_read(arena, bytes);
    int status = request->status;
    const sc_death *death = status ? death_to_explain(arena, &journal) : NULL;
    const char *site = NULL;
    SC_EACH (path, journal.imports)
        site = site ? site : sc_site_above(arena, *path);
    if (death) {
        if (death->kind == SC_TO_TELL)
            sc_set_text(report->sections, "to_tell", death->text);
        else if (death->kind == SC_BY_EXCEPTION)
            explain_exception(command, &journal, death->text, site);
        if (report->findings.count)
            sc_add_facts(report->findings.at[0], SC_FACTS({"rank", death->rank}));
        return;
    }
    bool has_failed = status && (!WIFSIGNALED(status) || has_crashed(status)),
         is_by_loader = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BY_LOADER;
    const sc_refusal *refusal = refusal_to_explain(&journal, has_failed);
    if (refusal && explain_refusal(command, refusal, site, !has_failed))
        return;
    /* Where only a launcher has raised an exception, a rank has died without one. */
    if (is_by_loader || has_crashed(status) || (has_failed && journal.deaths.count))
        sc_explain_end(command, request->words, journal.imports, is_by_loader ? SC_BY_LOADER : SC_BY_CRASH);
    else if (WIFEXITED(status) && WEXITSTATUS(status) == 1)
        sc_explain_end(command, request->words, journal.imports, SC_BY_STATUS_1);
}
