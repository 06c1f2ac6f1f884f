#include "observe/logs/explain.h"

#include "core/knowledge/tables.h"
#include "gpu/versions.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static bool refine_by_profile(sc_profiles profiles, sc_strings names, sc_finding *finding)
{
    SC_EACH (profile, profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (name, names)
                if (sc_glob_any(runtime->symbols, *name)) {
                    sc_add_facts(finding, SC_FACTS({"symbol", *name}, {"runtime", runtime->name},
                                                   {"variable", (*profile)->variable}));
                    return true;
                }
    return false;
}

/* What the name and its surroundings tell of the cause; NULL for nothing. */
static const char *hint_for(const sc_sighting *seen, const char *name)
{
    if (strstr(seen->quote, "_stub.so"))
        return "a stub was picked by its name, and it has only a part of the real library";
    /* The table's first version stands for all before it, so any driver has those. */
    enum { FIRST_VERSION = 9000 };
    unsigned since = sc_cuda_of_function(name);
    if (since)
        return since > FIRST_VERSION
                   ? "it is a Driver API function: libcuda is too old to have it, or was not loaded"
                   : "it is a Driver API function that any driver has, so libcuda was not loaded";
    SC_EACH (row, sc_known_symbol_hints.members)
        if (sc_matches(row->value, "names", name))
            return sc_get_text(row->value, "cause");
    return NULL;
}

const sc_sighting *sc_main_sighting(const sc_sightings *seen)
{
    bool is_outranked = !seen->failure.row || (seen->failure.is_warning && seen->symptom.row &&
                                               sc_get_number(seen->failure.row, "may_be_optional"));
    return is_outranked ? &seen->symptom : &seen->failure;
}

/* An error that follows a warning of a lost module or library is often its result. */
static bool may_follow_from_warning(const sc_sightings *seen)
{
    static const char *kinds[] = {"*ImportError*", "ModuleNotFoundError*", "AttributeError*",
                                  "NameError*",    "NotImplementedError*", "OSError*"};
    return sc_glob_any((sc_strings){kinds, SC_COUNT(kinds)}, seen->ending.quote);
}

/* The job has told of the failure and gone on, and later ends for a reason of its own. */
static bool was_caught(const sc_sightings *seen, const sc_sighting *first)
{
    const char *ending = seen->ending.line > first->line ? seen->ending.quote : "";
    /* What could not be imported is often set to None. */
    bool is_own_mistake = sc_is_programs_mistake(ending) && !strstr(ending, "NoneType") &&
                          !may_follow_from_warning(seen) && !sc_speaks_of_gpu(ending) &&
                          seen->ending.line != seen->symptom.line;
    if (first->recovery_line)
        return is_own_mistake || seen->foreign.line > first->recovery_line;
    return is_own_mistake && !first->is_exception && sc_get_number(first->row, "may_be_optional");
}

sc_outcome_of_log sc_outcome_in(const sc_sightings *seen)
{
    enum { ONE_TRACEBACK = 100 };
    const sc_sighting *first = sc_main_sighting(seen), *foreign = &seen->foreign;
    bool is_optional = first->reads_as_warning && sc_get_number(first->row, "may_be_optional");
    bool ended_otherwise = seen->ending.line > first->line && !may_follow_from_warning(seen) &&
                           (is_optional || (first->is_warning && !sc_speaks_of_gpu(seen->ending.quote)));
    bool was_survived =
        (first->reads_as_warning && (foreign->row || ended_otherwise)) || was_caught(seen, first);
    /* Once a kernel has faulted or the memory is full, later calls fail in many ways. */
    bool came_later = foreign->row && (foreign->line < first->line || sc_get_number(first->row, "symptom")) &&
                      first->line < foreign->line + ONE_TRACEBACK;
    if (first->row && !was_survived && !came_later)
        return is_optional && first->is_warning && !seen->ending.line ? SC_ONLY_WARNING : SC_OUR_FAILURE;
    bool other_rank_was_first = seen->ending.line < foreign->line && seen->ending.origin.rank &&
                                foreign->origin.rank &&
                                !sc_equal(seen->ending.origin.rank, foreign->origin.rank);
    if (foreign->row && !other_rank_was_first && seen->ending.line < foreign->line + ONE_TRACEBACK)
        return SC_FOREIGN_FAILURE;
    if (seen->ending.line)
        return SC_UNKNOWN_ERROR;
    return seen->follower.row ? SC_ONLY_FOLLOWERS : SC_NOTHING_SEEN;
}

static const sc_sighting *sighting_for(const sc_sightings *seen, sc_outcome_of_log outcome)
{
    if (outcome == SC_FOREIGN_FAILURE || outcome == SC_ONLY_FOLLOWERS)
        return outcome == SC_FOREIGN_FAILURE ? &seen->foreign : &seen->follower;
    return sc_main_sighting(seen);
}

sc_origin sc_origin_in(const sc_sightings *seen)
{
    sc_outcome_of_log outcome = sc_outcome_in(seen);
    sc_origin origin =
        outcome == SC_UNKNOWN_ERROR ? seen->ending.origin : sighting_for(seen, outcome)->origin;
    if (!origin.rank || !seen->by_launcher.rank || sc_equal(origin.rank, seen->by_launcher.rank)) {
        origin.rank = origin.rank ? origin.rank : seen->by_launcher.rank;
        origin.host = origin.host ? origin.host : seen->by_launcher.host;
    }
    return origin;
}

static const char *number_of(const sc_finding *finding, size_t line)
{
    return sc_format(finding->arena, "%zu", line);
}

static void tell_of_job(sc_finding *finding, const sc_sightings *seen, size_t quoted)
{
    sc_origin origin = sc_origin_in(seen);
    /* A follower was not the first to fail, but its launcher may know which was. */
    if (sc_outcome_in(seen) == SC_ONLY_FOLLOWERS)
        origin = seen->by_launcher;
    sc_add_facts(finding, SC_FACTS({"rank", origin.rank}, {"failed_host", origin.host}));
    if (seen->ending.line && seen->ending.line != quoted && seen->ending.line != seen->symptom.line)
        sc_add_facts(finding, SC_FACTS({"last_line", number_of(finding, seen->ending.line)},
                                       {"last_quote", seen->ending.quote}));
    if (seen->follower.row && seen->follower.line != quoted)
        sc_add_facts(finding, SC_FACTS({"follower_line", number_of(finding, seen->follower.line)},
                                       {"follower_quote", seen->follower.quote}));
}

sc_finding *sc_add_row_finding(symcheck_report *report, const sc_value *row, sc_effect effect,
                               const char *subject)
{
    sc_cause cause = sc_cause_known_message;
    cause.id = sc_format(report->arena, "log-%s", sc_get_text(row, "id"));
    cause.code = sc_code_named(sc_get_text(row, "code"));
    return sc_report_add(report, &cause, effect, subject,
                         SC_FACTS({"_message", sc_get_text(row, "message")},
                                  {"_cause", sc_get_text(row, "cause")}, {"_fix", sc_get_text(row, "fix")}));
}

sc_finding *sc_explain_other_ending(symcheck_report *report, const sc_sightings *seen)
{
    sc_outcome_of_log outcome = sc_outcome_in(seen);
    const sc_sighting *known = outcome == SC_UNKNOWN_ERROR ? NULL : sighting_for(seen, outcome),
                      *warning = &seen->failure;
    sc_finding *finding = known
                              ? sc_add_row_finding(report, known->row, SC_HARMLESS, "the log")
                              : sc_report_add(report, &sc_cause_unknown_ending, SC_HARMLESS, "the log", NULL);
    size_t line = known ? known->line : seen->ending.line;
    sc_add_facts(finding, SC_FACTS({"line", number_of(finding, line)},
                                   {"quote", known ? known->quote : seen->ending.quote}));
    tell_of_job(finding, seen, line);
    if (warning->row && (warning->reads_as_warning || was_caught(seen, warning)))
        sc_add_facts(finding, SC_FACTS({"warning_line", number_of(finding, warning->line)},
                                       {"warning_quote", warning->quote}));
    return finding;
}

void sc_quote_log(sc_finding *finding, const sc_sightings *seen)
{
    const sc_sighting *first = sc_main_sighting(seen);
    sc_add_facts(finding,
                 SC_FACTS({"line", sc_format(finding->arena, "%zu", first->line)}, {"quote", first->quote}));
    tell_of_job(finding, seen, first->line);
    if (seen->symptom.row && seen->symptom.line != first->line)
        sc_add_facts(finding, SC_FACTS({"symptom_line", sc_format(finding->arena, "%zu", seen->symptom.line)},
                                       {"symptom_quote", seen->symptom.quote}));
}

sc_finding *sc_explain_message(symcheck_report *report, sc_profiles profiles, const sc_sightings *seen)
{
    /* `run` had the job's files and the driver's log, so it knows more than the job's words tell. */
    const sc_sighting *first = seen->by_run.row ? &seen->by_run : sc_main_sighting(seen);
    const sc_value *row = first->row;
    bool is_own = sc_get_number(row, "is_own");
    sc_strings names = is_own ? (sc_strings){0} : first->names;
    /* A program that only warns of a library has tried one that it can do without. */
    sc_finding *finding =
        sc_add_row_finding(report, row, sc_outcome_in(seen) == SC_ONLY_WARNING ? SC_MAY_FAIL : SC_FAILS,
                           names.count ? names.at[0] : "the log");
    if (is_own)
        finding->cause.code = sc_code_named(first->names.at[0]);
    sc_cause cause = finding->cause;
    sc_quote_log(finding, seen);
    if (is_own)
        sc_add_facts(finding,
                     SC_FACTS({"_message", first->rest}, {"_cause", first->cause}, {"_fix", first->fix}));
    else if (cause.code == SC_UNRESOLVED_SYMBOL || cause.code == SC_DUPLICATE_DEFINITION)
        sc_add_facts(finding, SC_FACTS({"symbols", .list = names}));
    else if (names.count)
        sc_add_facts(finding, SC_FACTS({"name", names.at[0]}));
    SC_EACH (known, sc_known_outside_libraries.members)
        if (cause.code == SC_DEPENDENCY_NOT_FOUND && names.count &&
            sc_matches(known->value, "names", names.at[0]))
            sc_add_facts(finding, SC_FACTS({"project", sc_get_text(known->value, "project")},
                                           {"_debian", sc_get_text(known->value, "debian")}));
    if (cause.code == SC_UNRESOLVED_SYMBOL && names.count && !refine_by_profile(profiles, names, finding))
        sc_add_facts(finding, SC_FACTS({"_cause", hint_for(first, names.at[0])}));
    return finding;
}
