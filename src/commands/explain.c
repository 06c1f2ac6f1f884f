#include "commands/commands.h"

#include "core/base/limits.h"
#include "observe/logs/explain.h"

#include <errno.h>
#include <fcntl.h>

typedef struct reading {
    const char *name; /* NULL for the only log */
    sc_messages seen;
} reading;

static reading read_log(symcheck_report *report, sc_arena *input, const char *name, int descriptor,
                        sc_bytes text)
{
    const char *subject = name ? name : "the log";
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && (uint64_t)status.st_size > SC_MAX_LOG_SIZE)
        sc_fail(report->arena, SC_LOG_TOO_LARGE);
    sc_stream *stream = sc_stream_open(input, descriptor, text);
    if (sc_stream_problem(stream)) {
        sc_report_bad_input(report, subject, sc_dup(report->arena, sc_stream_problem(stream)));
        return (reading){0};
    }
    reading log = {name, sc_find_messages(report->arena, stream)};
    const char *problem = sc_dup(report->arena, sc_stream_problem(stream));
    if (log.seen.is_zip)
        sc_report_bad_input(report, subject, "it is a zip file; unpack it, and give the logs in it");
    else if (problem)
        sc_report_add(report, &sc_cause_log_damaged, SC_MAY_FAIL, subject, SC_FACTS({"problem", problem}));
    return log;
}

/* A cause before what follows from it; and of two causes the earlier, where both logs have times. */
static bool tells_more(const sc_messages *one, const sc_messages *other)
{
    sc_outcome_of_log own = sc_outcome_in(one), theirs = sc_outcome_in(other);
    int64_t time = sc_origin_in(one).microseconds, other_time = sc_origin_in(other).microseconds;
    if (own <= SC_UNKNOWN_ERROR && theirs <= SC_UNKNOWN_ERROR && time && other_time && time != other_time)
        return time < other_time;
    return own < theirs;
}

static reading read_logs(symcheck_report *report, const char *const *paths)
{
    reading best = {0};
    for (const char *const *path = paths; *path; path++) {
        sc_arena *input = sc_scratch(report->arena);
        int descriptor = sc_defer_close(input, open(*path, O_RDONLY | O_NOCTTY | O_CLOEXEC));
        if (descriptor < 0) {
            sc_report_unreadable(report, *path, errno);
            continue;
        }
        reading log = read_log(report, input, sc_dup(report->arena, *path), descriptor, (sc_bytes){0});
        sc_arena_release(input);
        best = !best.name || tells_more(&log.seen, &best.seen) ? log : best;
    }
    return best;
}

void sc_explain_command(sc_command *command, const sc_explain_request *request)
{
    symcheck_report *report = command->report;
    reading log = request->paths ? read_logs(report, request->paths)
                                 : read_log(report, report->arena, NULL, request->descriptor, request->text);
    if (report->bad_input)
        return;
    sc_outcome_of_log outcome = sc_outcome_in(&log.seen);
    if (outcome == SC_NOTHING_SEEN) {
        sc_report_add(report, &sc_cause_no_known_message, SC_HARMLESS, "the log", NULL);
        return;
    }
    const sc_message *ending = &log.seen.ending;
    sc_findings causes = {0};
    if (outcome == SC_UNKNOWN_ERROR && ending->frame && sc_is_failed_import(ending->quote))
        causes = sc_problems_of_packages(command, sc_list_of(report->arena, ending->frame), ending->quote);
    if (causes.count) {
        SC_PUSH(report->arena, report->findings, causes.at[0]);
        sc_quote_log(report, causes.at[0], &log.seen);
    } else if (outcome == SC_OUR_FAILURE || outcome == SC_POSSIBLE_FAILURE) {
        sc_explain_failure(command, &log.seen, NULL);
    } else {
        sc_explain_other_ending(report, &log.seen);
    }
    sc_add_facts(SC_LAST(report->findings), SC_FACTS({"log", log.name}));
}
