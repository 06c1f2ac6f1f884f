#include "commands/commands.h"

#include "core/format/file_names.h"
#include "core/knowledge/tables.h"
#include "observe/logs/explain.h"
#include "observe/logs/journal.h"

#include <sys/wait.h>

enum { EXIT_BY_LOADER = 127, EXIT_BY_SIGNAL = 128, MOST_FINDINGS = 3 };

/* How a job has ended. */
typedef struct job_end {
    sc_journal journal;
    bool has_failed;
    sc_messages seen; /* in its output, or else in the exception */
    sc_outcome_of_log outcome;
    const sc_death *death; /* may be NULL, like the rest */
    const char *last_words, *site, *program;
} job_end;

static const sc_value *row_for(sc_arena *arena, const sc_refusal *refusal)
{
    const sc_value *row = sc_messages_in(arena, sc_text_bytes(refusal->text)).failure.row;
    SC_EACH (each, sc_known_log_messages.members)
        if (!row && sc_get_number(each->value, "cuda_error") == refusal->error)
            row = each->value;
    return row;
}

/* What a scan says of the caller's own device code, if it has that fault; or NULL. A library may hold kernels
 * that are only for other GPUs. */
static sc_finding *fault_of_caller(sc_command *command, const sc_refusal *refusal, sc_code code)
{
    bool is_library = sc_is_library_name(sc_basename(refusal->caller));
    SC_EACH (finding, sc_problems_of_file(command, refusal->caller, SYMCHECK_WARNING))
        if (((*finding)->cause.code == code || (*finding)->needs_cuda) &&
            !(is_library && (*finding)->fault == SC_FEW_KERNELS))
            return *finding;
    return NULL;
}

/* For a lack of registers the driver names neither the kernel nor a number. */
static sc_strings register_limits(sc_command *command, const char *caller, unsigned arch)
{
    sc_contents contents =
        sc_contents_of(command->arena, sc_open(command->arena, command->target.tree, caller));
    sc_device_code code = {0};
    sc_device_code_in_file(command->arena, &contents, &code);
    return sc_register_limits(command->arena, &code, arch);
}

static void report_refusal(sc_command *command, const sc_refusal *refusal, sc_finding *finding,
                           const char *site, bool was_ignored)
{
    sc_arena *arena = command->arena;
    const sc_value *row = row_for(arena, refusal);
    const sc_package *package = sc_package_of(arena, command->target.catalogs,
                                              (sc_place){command->target.tree, refusal->caller}, NULL);
    /* The code may have been built just now, as a variable said. */
    sc_finding *builder = !finding || (site && !package) ? sc_doctors_finding(command, row, site) : NULL;
    if (!finding && builder && !sc_fact_of(builder, "files").list.count)
        finding = builder;
    if (finding)
        SC_PUSH(arena, command->report->findings, finding);
    else
        finding = sc_add_row_finding(command->report, row, SC_FAILS, refusal->caller);
    sc_mark_seen(finding, was_ignored ? SC_MAY_FAIL : SC_FAILS);
    if (builder && sc_fact_of(builder, "jit").text && !sc_equal(builder->subject, finding->subject)) {
        sc_mark_seen(builder, finding->effect);
        SC_PUSH(arena, command->report->findings, builder);
    }
    const char *caller = refusal->caller, *said = refusal->reason;
    const sc_gpu *gpu = command->target.driver.gpus.count ? command->target.driver.gpus.at : NULL;
    if (package)
        caller = sc_format(arena, "%s, of %s", caller, sc_package_title(arena, package));
    if (gpu)
        said = sc_format(arena, "%s, on %s", said, gpu->name ? gpu->name : sc_gpu_name(arena, gpu->arch));
    sc_strings limits = {0};
    if (gpu && refusal->error == SC_OUT_OF_RESOURCES)
        limits = register_limits(command, refusal->caller, gpu->arch);
    sc_add_facts(finding, SC_FACTS({"kernel", refusal->kernel ? sc_readable(arena, refusal->kernel) : NULL},
                                   {"register_limits", .list = limits}, {"_ignored", was_ignored ? "" : NULL},
                                   {"caller", caller}, {"driver_said", said}));
}

/* Whether the job's last words are of that refusal: they have a status, or name the library that met it. */
static bool is_told_of(sc_arena *arena, const job_end *end, const sc_refusal *refusal, const sc_value *row)
{
    if (end->outcome == SC_OUR_FAILURE ||
        (end->outcome == SC_POSSIBLE_FAILURE && sc_speaks_of_gpu(end->last_words)))
        return sc_equal(sc_get_text(sc_main_message(&end->seen)->row, "code"), sc_get_text(row, "code"));
    /* A library names itself in any error of its own, also one that has only asked about a kernel. */
    if (end->outcome != SC_UNKNOWN_ERROR || (refusal->is_of_kernel && refusal->error == SC_NO_IMAGE))
        return false;
    if (sc_equal(refusal->function, "cuInit"))
        return sc_speaks_of_gpu(end->last_words);
    if (sc_glob("*CU*_ERROR*", end->last_words) || sc_glob("*CU*_STATUS_*", end->last_words))
        return true;
    const char *stem = sc_library_stem(arena, sc_basename(refusal->caller));
    return strcasestr(end->last_words, stem + (sc_starts(stem, "lib") ? strlen("lib") : 0));
}

/* The driver's log cannot tell a library that asks about a kernel from a launch that fails in silence. The
 * caller's file can: a library that asks has other code that runs. Returns whether the end is explained. */
static bool explain_refusal(sc_command *command, const job_end *end, const sc_refusal *refusal)
{
    const sc_value *row = row_for(command->arena, refusal);
    bool is_told = row && end->has_failed && is_told_of(command->arena, end, refusal, row),
         is_silent = end->has_failed && end->outcome == SC_NOTHING_SEEN;
    if (!row || !(refusal->is_of_kernel || is_told || is_silent))
        return false;
    sc_probe_once(command);
    sc_code code = sc_code_named(sc_get_text(row, "code"));
    sc_finding *own = code == SC_LAUNCH_REJECTED ? NULL : fault_of_caller(command, refusal, code);
    if (refusal->error == SC_NO_IMAGE && !sc_starts(refusal->function, "cuLaunch") && !own && !is_told)
        return false;
    bool is_vague = (end->outcome == SC_UNKNOWN_ERROR && sc_speaks_of_gpu(end->last_words)) ||
                    (end->outcome == SC_OUR_FAILURE && !sc_main_message(&end->seen)->names.count);
    bool is_cause = is_told || is_silent || (end->has_failed && is_vague);
    report_refusal(command, refusal, own, end->site, !is_cause);
    return is_cause;
}

/* The first kernel that failed counts. Libraries try images and go on without them, so of those only the last
 * may. */
static bool explain_refusals(sc_command *command, const job_end *end)
{
    sc_map judged = {0};
    const sc_refusal *last_load = NULL;
    SC_EACH (refusal, end->journal.refusals) {
        const char *key = sc_format(command->arena, "%u %s", refusal->error, refusal->caller);
        if (!refusal->is_of_kernel)
            last_load = refusal;
        else if (!command->report->findings.count && sc_map_add(command->arena, &judged, key, key) &&
                 explain_refusal(command, end, refusal))
            return true;
    }
    return last_load && explain_refusal(command, end, last_load);
}

/* Of ranks the first counts, unless it is a follower or a launcher. But a process that is no rank may survive
 * a child, such as a probe, and then fail for a reason of its own. */
static const sc_death *death_to_explain(sc_arena *arena, const sc_journal *journal)
{
    const sc_death *chosen = NULL;
    SC_EACH (death, journal->deaths) {
        bool is_exception = death->kind == SC_BY_EXCEPTION;
        sc_messages seen = sc_messages_in(arena, sc_text_bytes(is_exception ? death->text : ""));
        sc_outcome_of_log outcome = is_exception ? sc_outcome_in(&seen) : SC_OUR_FAILURE;
        if (outcome == SC_ONLY_FOLLOWERS || sc_after(seen.ending.quote, "subprocess."))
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

/* The program that the command starts, through those that only pass their arguments on; NULL if there is
 * none. The target is given the variables that `env` sets or unsets on the way. */
static const char *enter_command(sc_command *command, const char *const *words)
{
    sc_arena *arena = command->arena;
    sc_strings launchers = SC_STRINGS("env", "exec", "mpiexec", "mpirun", "nice", "nohup", "numactl", "srun",
                                      "stdbuf", "taskset", "time", "timeout", "-*", "[0-9]*");
    for (; *words && (sc_glob_any(launchers, sc_basename(*words)) || strchr(*words, '=')); words++)
        if (sc_equal(*words, "-u") && words[1] && sc_target_variable(&command->target, words[1]))
            SC_PUSH(arena, command->target.environment, {*++words, NULL});
        else if (**words != '-' && strchr(*words, '='))
            SC_PUSH(arena, command->target.environment,
                    {sc_until(arena, *words, "="), strchr(*words, '=') + 1});
    return !*words || strchr(*words, '/') ? *words : sc_which(arena, &command->target, *words);
}

/* glibc's loader ends a process with 127, but with 1 where a symbol version is missing. A missing compiler
 * raises an exception, and the rest can crash. */
static sc_findings able_to_cause(sc_arena *arena, sc_findings found, int status)
{
    sc_findings kept = {0};
    SC_EACH (finding, found) {
        sc_code code = (*finding)->cause.code;
        bool is_loaders =
            code == SC_UNRESOLVED_SYMBOL || code == SC_DEPENDENCY_NOT_FOUND || code == SC_VERSION_NOT_FOUND;
        bool is_able = status == 1 ? code == SC_VERSION_NOT_FOUND : status == EXIT_BY_LOADER || !is_loaders;
        if (is_able && code != SC_TOOLKIT_INCOMPLETE && code != SC_TOOLKIT_MISMATCH)
            SC_PUSH(arena, kept, *finding);
    }
    return kept;
}

/* Of the packages that the exception was raised through; or of all that were imported, where the job's own
 * code asks for the GPU. */
static sc_findings problems_behind_exception(sc_command *command, const job_end *end)
{
    sc_strings frames = sc_words(command->arena, end->seen.ending.frame, "");
    bool is_own_code = end->death;
    for (const char *at = end->death ? end->death->text : ""; (at = strstr(at, "File \""));) {
        at += strlen("File \"");
        const char *frame = sc_until(command->arena, at, "\"");
        sc_add_once(command->arena, &frames, frame);
        is_own_code = is_own_code && !sc_site_holding(command, frame);
    }
    bool blames_imports = is_own_code && sc_speaks_of_gpu(end->last_words);
    return sc_problems_of_packages(command, blames_imports ? end->journal.imports : frames, end->last_words);
}

/* Of what the job has used, where its last words name no cause. */
static sc_findings problems_of_job(sc_command *command, const job_end *end, const sc_job_request *request)
{
    sc_arena *arena = command->arena;
    /* Where only a launcher has raised an exception, a rank has died without one. */
    bool is_crash = !end->death && (has_crashed(request->status) || end->journal.deaths.count);
    if (end->outcome == SC_FOREIGN_FAILURE || sc_is_programs_mistake(end->last_words))
        return (sc_findings){0};
    if (end->last_words && !is_crash)
        return problems_behind_exception(command, end);
    int status = is_crash ? 0 : WEXITSTATUS(request->status);
    bool is_abrupt = is_crash || status == EXIT_BY_LOADER;
    sc_findings found = {0};
    /* The loader says why it ends a process, unless that went to a terminal. */
    if (end->program && (is_crash || (!request->is_heard && (is_abrupt || status == 1))))
        found = able_to_cause(arena, sc_problems_of_file(command, end->program, SYMCHECK_ERROR), status);
    if (found.count || !is_abrupt)
        return found;
    return able_to_cause(arena, sc_problems_of_packages(command, end->journal.imports, NULL), status);
}

/* A job that has ended well has done without what failed. That is no loss only for a library that it merely
 * warns of, and that has nothing to do with the GPU. */
static void explain_words(sc_command *command, const job_end *end)
{
    const sc_message *first = sc_main_message(&end->seen);
    if (first->is_warning && first->names.count && end->outcome == SC_POSSIBLE_FAILURE &&
        !sc_speaks_of_gpu(first->quote))
        return;
    if (end->has_failed)
        sc_probe_once(command);
    /* A built-in function leaves no frame of its package, and JAX hides its frames. */
    sc_finding *finding = sc_explain_failure(command, &end->seen, end->site);
    if (!end->has_failed)
        sc_mark_seen(finding, SC_MAY_FAIL);
}

static void read_last_words(sc_arena *arena, job_end *end, sc_bytes output)
{
    end->seen = sc_messages_in(arena, output);
    end->last_words = end->seen.ending.quote;
    if (end->death) {
        /* The exception may have gone to a terminal, or to a worker's own log. */
        sc_messages raised = sc_messages_in(arena, sc_text_bytes(end->death->text));
        if (sc_outcome_in(&end->seen) != SC_OUR_FAILURE && (raised.failure.row || !end->seen.failure.row))
            end->seen = raised;
        end->last_words = raised.ending.quote ? raised.ending.quote : "";
        /* A bare `assert torch.cuda.is_available()` has its words in the traceback alone. */
        if (sc_equal(end->last_words, "AssertionError"))
            for (const char *at = end->death->text; (at = strstr(at, "    assert ")); at++)
                end->last_words = sc_until(arena, at, "\n");
    }
    end->outcome = sc_outcome_in(&end->seen);
}

void sc_job_command(sc_command *command, const sc_job_request *request)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    report->is_of_job = true;
    int status = request->status;
    job_end end = {sc_journal_read_file(arena, request->journal),
                   status && (!WIFSIGNALED(status) || has_crashed(status))};
    end.program = enter_command(command, request->words);
    end.death = status ? death_to_explain(arena, &end.journal) : NULL;
    if (end.death && end.death->kind != SC_BY_EXCEPTION) {
        sc_set_text(report->sections, "to_tell", end.death->kind == SC_TO_TELL ? end.death->text : NULL);
        return;
    }
    SC_EACH (path, end.journal.imports)
        end.site = end.site ? end.site : sc_site_above(arena, *path);
    read_last_words(arena, &end, (sc_bytes){(const uint8_t *)request->output, request->output_size});
    /* What symcheck has printed within the job needs no explanation. */
    bool is_explained = end.seen.by_run.row || sc_get(sc_main_message(&end.seen)->row, "is_own");
    if (!explain_refusals(command, &end) && !is_explained) {
        if (end.outcome != SC_OUR_FAILURE && end.has_failed && !report->findings.count)
            report->findings = problems_of_job(command, &end, request);
        if (end.outcome == SC_OUR_FAILURE || (end.outcome == SC_POSSIBLE_FAILURE && !report->findings.count))
            explain_words(command, &end);
    }
    report->findings.count = SC_MIN(report->findings.count, MOST_FINDINGS);
    if (report->findings.count && end.death)
        sc_add_facts(report->findings.at[0], SC_FACTS({"rank", end.death->rank}));
}
