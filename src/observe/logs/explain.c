#include "observe/logs/explain.h"

#include "core/knowledge/tables.h"
#include "gpu/driver.h"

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
static const char *hint_for(const sc_message *seen, const char *name)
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
    /* A C++ name speaks of releases only between two libraries. */
    if (sc_starts(name, "_Z") && !strstr(seen->quote, ".so"))
        return NULL;
    SC_EACH (row, sc_known_symbol_hints.members)
        if (sc_matches(row->value, "names", name))
            return sc_get_text(row->value, "cause");
    return NULL;
}

const sc_message *sc_main_message(const sc_messages *seen)
{
    bool is_outranked = !seen->failure.row || (seen->failure.is_warning && seen->symptom.row &&
                                               sc_get(seen->failure.row, "may_be_optional"));
    return is_outranked ? &seen->symptom : &seen->failure;
}

/* Whether the failure led to the job's end. Only the order and the kinds of the exceptions tell. */
static sc_effect effect_on_end(const sc_messages *seen, const sc_message *failure)
{
    const sc_message *ending = &seen->ending, *foreign = &seen->foreign;
    bool is_optional = sc_get(failure->row, "may_be_optional") ||
                       (failure->is_warning && sc_equal(sc_get_text(failure->row, "of"), "absent"));
    if (foreign->row && failure->is_warning)
        return SC_HARMLESS;
    if (ending->position <= failure->position || ending->chain == failure->chain)
        return is_optional && failure->is_warning && !ending->line ? SC_MAY_FAIL : SC_FAILS;
    /* What a module or a library that was lost raises later. */
    sc_strings after_loss = SC_STRINGS("*ImportError*", "ModuleNotFoundError*", "AttributeError*",
                                       "NameError*", "NotImplementedError*", "OSError*", "*NoneType*");
    if (sc_glob_any(after_loss, ending->quote) || ending->position == seen->symptom.position)
        return SC_FAILS;
    if (ending->position == foreign->position ||
        (sc_is_programs_mistake(ending->quote) && !sc_speaks_of_gpu(ending->quote)))
        return is_optional || failure->is_warning ? SC_HARMLESS : SC_MAY_FAIL;
    if (failure->is_warning)
        return !is_optional && sc_speaks_of_gpu(ending->quote) ? SC_FAILS : SC_HARMLESS;
    /* A parent tells of its worker's death in general terms. */
    bool is_general = strstr(ending->quote, "RuntimeError") || sc_starts(ending->quote, "subprocess.");
    return is_optional && failure->is_exception && !is_general ? SC_MAY_FAIL : SC_FAILS;
}

sc_outcome_of_log sc_outcome_in(const sc_messages *seen)
{
    const sc_message *first = sc_main_message(seen), *foreign = &seen->foreign, *ending = &seen->ending;
    /* Once a kernel has faulted or the memory is full, later calls fail in many ways. */
    bool follows_foreign = foreign->row &&
                           (foreign->position < first->position || sc_get(first->row, "symptom")) &&
                           first->chain <= foreign->chain + !foreign->is_exception;
    sc_effect effect = first->row && !follows_foreign ? effect_on_end(seen, first) : SC_HARMLESS;
    if (effect != SC_HARMLESS)
        return effect == SC_FAILS ? SC_OUR_FAILURE : SC_POSSIBLE_FAILURE;
    bool is_of_other_rank =
        ending->origin.rank && foreign->origin.rank && !sc_equal(ending->origin.rank, foreign->origin.rank);
    bool ends_otherwise = ending->position < foreign->position
                              ? is_of_other_rank
                              : ending->chain > foreign->chain && ending->position != foreign->position &&
                                    sc_is_programs_mistake(ending->quote);
    if (foreign->row && !ends_otherwise)
        return SC_FOREIGN_FAILURE;
    if (ending->line)
        return SC_UNKNOWN_ERROR;
    return seen->follower.row ? SC_ONLY_FOLLOWERS : SC_NOTHING_SEEN;
}

/* The one that the outcome is about. */
static const sc_message *deciding_message(const sc_messages *seen)
{
    const sc_message *others[SC_NOTHING_SEEN + 1] = {[SC_FOREIGN_FAILURE] = &seen->foreign,
                                                     [SC_UNKNOWN_ERROR] = &seen->ending,
                                                     [SC_ONLY_FOLLOWERS] = &seen->follower};
    const sc_message *other = others[sc_outcome_in(seen)];
    return other ? other : sc_main_message(seen);
}

sc_origin sc_origin_in(const sc_messages *seen)
{
    sc_origin origin = deciding_message(seen)->origin;
    if (!origin.rank || !seen->by_launcher.rank || sc_equal(origin.rank, seen->by_launcher.rank)) {
        origin.rank = origin.rank ? origin.rank : seen->by_launcher.rank;
        origin.host = origin.host ? origin.host : seen->by_launcher.host;
    }
    return origin;
}

/* A job's output has no numbers that its reader could follow. */
static const char *number_of(const symcheck_report *report, const sc_message *message)
{
    return report->is_of_job ? NULL : sc_format(report->arena, "%zu", message->line);
}

void sc_quote_log(const symcheck_report *report, sc_finding *finding, const sc_messages *seen)
{
    const sc_message *first = deciding_message(seen), *ending = &seen->ending, *symptom = &seen->symptom,
                     *follower = &seen->follower, *failure = &seen->failure;
    /* A follower was not the first to fail, but its launcher may know which was. */
    sc_origin origin = first == follower ? seen->by_launcher : sc_origin_in(seen);
    sc_add_facts(finding, SC_FACTS({"line", number_of(report, first)}, {"quote", first->quote},
                                   {"rank", origin.rank}, {"failed_host", origin.host}));
    if (first == failure && symptom->row && symptom->position != first->position)
        sc_add_facts(finding, SC_FACTS({"symptom_line", number_of(report, symptom)},
                                       {"symptom_quote", symptom->quote}));
    if (ending->line && ending->position != first->position && ending->position != symptom->position)
        sc_add_facts(finding,
                     SC_FACTS({"last_line", number_of(report, ending)}, {"last_quote", ending->quote}));
    if (follower->row && first != follower)
        sc_add_facts(finding, SC_FACTS({"follower_line", number_of(report, follower)},
                                       {"follower_quote", follower->quote}));
    if (failure->row && failure->position < first->position && first != symptom)
        sc_add_facts(finding, SC_FACTS({"warning_line", number_of(report, failure)},
                                       {"warning_quote", failure->quote}));
}

sc_finding *sc_add_row_finding(symcheck_report *report, const sc_value *row, sc_effect effect,
                               const char *subject)
{
    sc_cause cause = sc_cause_known_message;
    cause.id = sc_format(report->arena, "log-%s", sc_get_text(row, "id"));
    cause.code = sc_code_named(sc_get_text(row, "code"));
    const char *rerun = report->is_of_job ? NULL : sc_get_text(row, "rerun");
    sc_finding *finding = sc_report_add(report, &cause, effect, subject,
                                        SC_FACTS({"_message", sc_get_text(row, "message")},
                                                 {"_cause", sc_get_text(row, "cause")},
                                                 {"_fix", rerun ? rerun : sc_get_text(row, "fix")}));
    sc_mark_seen(finding, effect);
    return finding;
}

void sc_explain_other_ending(symcheck_report *report, const sc_messages *seen)
{
    const sc_value *row = deciding_message(seen)->row;
    sc_finding *finding = row ? sc_add_row_finding(report, row, SC_HARMLESS, "the log")
                              : sc_report_add(report, &sc_cause_unknown_ending, SC_HARMLESS, "the log", NULL);
    sc_quote_log(report, finding, seen);
}

sc_finding *sc_explain_message(symcheck_report *report, sc_profiles profiles, const sc_messages *seen)
{
    /* `run` had the job's files and the driver's log, so it knows more than the job's words tell. */
    const sc_message *first = seen->by_run.row ? &seen->by_run : sc_main_message(seen);
    bool is_own = sc_get(first->row, "is_own");
    const char *name = first->names.count && !is_own ? first->names.at[0] : NULL;
    sc_finding *finding =
        sc_add_row_finding(report, first->row, sc_outcome_in(seen) == SC_OUR_FAILURE ? SC_FAILS : SC_MAY_FAIL,
                           name ? name : "the log");
    sc_code code = finding->cause.code;
    sc_quote_log(report, finding, seen);
    if (is_own) {
        finding->cause.code = sc_code_named(first->names.at[0]);
        sc_add_facts(finding,
                     SC_FACTS({"_message", first->rest}, {"_cause", first->cause}, {"_fix", first->fix}));
    } else if (code == SC_UNRESOLVED_SYMBOL || code == SC_DUPLICATE_DEFINITION) {
        sc_add_facts(finding, SC_FACTS({"symbols", .list = first->names}));
    } else {
        sc_add_facts(finding, SC_FACTS({"name", name}));
    }
    bool is_of_loader = code == SC_UNRESOLVED_SYMBOL && !sc_get(first->row, "of_link");
    if (is_of_loader && name && !refine_by_profile(profiles, first->names, finding))
        sc_add_facts(finding, SC_FACTS({"_cause", hint_for(first, name)}));
    return finding;
}
