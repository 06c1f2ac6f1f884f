#include "explain/explain.h"

#include "cuda/versions.h"
#include "knowledge/tables.h"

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
    if (sc_cuda_of_function(name))
        return "it is a Driver API function that this driver is too old to have";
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

void sc_quote_log(sc_finding *finding, const sc_sightings *seen)
{
    const sc_sighting *first = sc_main_sighting(seen);
    sc_add_facts(finding,
                 SC_FACTS({"line", sc_format(finding->arena, "%zu", first->line)}, {"quote", first->quote}));
    if (seen->symptom.row && first != &seen->symptom)
        sc_add_facts(finding, SC_FACTS({"symptom_line", sc_format(finding->arena, "%zu", seen->symptom.line)},
                                       {"symptom_quote", seen->symptom.quote}));
}

sc_finding *sc_explain_message(symcheck_report *report, sc_profiles profiles, const sc_sightings *seen)
{
    const sc_sighting *first = sc_main_sighting(seen);
    const sc_value *row = first->row;
    bool is_own = sc_get_number(row, "is_own");
    sc_cause cause = sc_cause_known_message;
    cause.id = sc_format(report->arena, "log-%s", sc_get_text(row, "id"));
    cause.code = sc_code_named(is_own ? first->names.at[0] : sc_get_text(row, "code"));
    sc_strings names = is_own ? (sc_strings){0} : first->names;
    /* A program that only warns of a library has tried one that it can do without. */
    bool is_harmless = first->is_warning && sc_get_number(row, "may_be_optional");
    sc_finding *finding =
        sc_report_add(report, &cause, is_harmless ? SYMCHECK_WARNING : SYMCHECK_ERROR,
                      names.count ? names.at[0] : "the log",
                      SC_FACTS({"_message", sc_get_text(row, "message")},
                               {"_cause", sc_get_text(row, "cause")}, {"_fix", sc_get_text(row, "fix")}));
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
