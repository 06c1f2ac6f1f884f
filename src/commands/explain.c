#include "commands/explain.h"

#include "checks/toolchain.h"
#include "commands/rules.h"
#include "explain/explain.h"
#include "report/group.h"
#include "target/environment.h"

static bool is_about_toolchain(sc_code code)
{
    return code == SC_TOOLKIT_INCOMPLETE || code == SC_TOOLKIT_MISMATCH;
}

/* Whether the finding is about the very name that the log gives. */
static bool names_it(sc_arena *arena, const sc_finding *finding, const char *name)
{
    static const char *const facts[] = {"symbols", "missing_libraries", "version_needed",
                                        "library", "other_copy",        "package"};
    for (size_t i = 0; i < SC_COUNT(facts); i++) {
        sc_fact fact = sc_fact_of(finding, facts[i]);
        sc_strings texts = fact.text ? sc_list_of(arena, fact.text) : fact.list;
        SC_EACH (text, texts)
            if (sc_equal(sc_basename(sc_dup_n(arena, *text, strcspn(*text, "@"))), sc_basename(name)))
                return true;
    }
    return sc_equal(sc_basename(finding->subject), sc_basename(name));
}

static bool accounts_for(sc_arena *arena, const sc_finding *finding, const sc_sighting *seen)
{
    if (finding->cause.code == SC_NOT_CHECKED || finding->cause.code == SC_LINK_FRAGILE)
        return false;
    if (sc_get(seen->row, "subjects"))
        return sc_matches(seen->row, "subjects", finding->subject);
    SC_EACH (name, seen->names)
        if (names_it(arena, finding, *name))
            return true;
    return false;
}

/* The most severe finding that accounts for the message, or NULL. */
static sc_finding *account_in(const symcheck_report *checked, const sc_sighting *seen)
{
    sc_findings fitting = {0};
    SC_EACH (finding, checked->findings)
        if (accounts_for(checked->arena, *finding, seen))
            SC_PUSH(checked->arena, fitting, *finding);
    fitting = sc_group_findings(checked->arena, fitting);
    return fitting.count ? fitting.at[0] : NULL;
}

static sc_finding *account_in_files(sc_command *command, const char *path, const sc_sighting *seen)
{
    symcheck_report *checked = sc_report_in(command->arena);
    sc_selection selection = {0};
    sc_select_path(checked, &selection, sc_target_place(command->arena, &command->target, path), path);
    sc_run_rules(checked, command, &command->target, &selection, (sc_progress){0});
    return account_in(checked, seen);
}

static sc_finding *account_in_toolchains(sc_command *command, const sc_sighting *seen)
{
    sc_arena *arena = command->arena;
    sc_target target = command->target;
    /* A compiler names the GPU that it does not know. */
    sc_strings words = sc_words(arena, seen->quote, " '\"");
    SC_EACH (word, words)
        if ((sc_starts(*word, "sm_") || sc_starts(*word, "compute_")) && sc_arch_parse(*word).number)
            target.driver.gpus =
                (sc_gpus){sc_copy(arena, &(sc_gpu){NULL, sc_arch_parse(*word).number}, sizeof(sc_gpu)), 1, 1};
    symcheck_report *checked = sc_report_in(arena);
    sc_strings sites = seen->site ? sc_list_of(arena, seen->site) : sc_sites(arena, &target);
    sc_check_toolchains(checked, &target, sc_packages_in(arena, target.tree, sites), NULL);
    return account_in(checked, seen);
}

static bool is_here(const sc_command *command, const char *path)
{
    sc_place place = path ? sc_target_place(command->arena, &command->target, path) : (sc_place){0};
    return path && sc_exists(command->arena, place.tree, place.path);
}

/* Only what the log names is checked: it may have come from another machine. */
static sc_finding *real_cause(sc_command *command, sc_sighting seen)
{
    sc_arena *arena = command->arena;
    if (command->target.prefixes.count && !is_here(command, seen.site) &&
        sc_sites(arena, &command->target).count)
        seen.site = command->target.sites.at[0];
    sc_code code = sc_code_named(sc_get_text(seen.row, "code"));
    if (sc_get_number(seen.row, "is_own") || (!seen.names.count && !sc_get(seen.row, "subjects")))
        return NULL;
    sc_finding *found = is_here(command, seen.file) ? account_in_files(command, seen.file, &seen) : NULL;
    if (found || !is_here(command, seen.site))
        return found;
    found = account_in_toolchains(command, &seen);
    return found || is_about_toolchain(code) ? found : account_in_files(command, seen.site, &seen);
}

void sc_explain_command(sc_command *command, const sc_explain_request *request)
{
    symcheck_report *report = command->report;
    sc_stream *stream = sc_stream_open(command->arena, request->descriptor, request->text);
    if (sc_stream_problem(stream)) {
        sc_report_bad_input(report, "the log", sc_stream_problem(stream));
        return;
    }
    sc_sightings seen = sc_find_messages(command->arena, stream);
    if (sc_stream_problem(stream))
        sc_report_add(report, &sc_cause_log_damaged, SYMCHECK_WARNING, "the log",
                      SC_FACTS({"problem", sc_stream_problem(stream)}));
    const sc_sighting *first = sc_main_sighting(&seen);
    if (!first->row) {
        sc_report_add(report, &sc_cause_no_known_message, SYMCHECK_NOTE, "the log", NULL);
        return;
    }
    sc_finding *told = sc_explain_message(report, command->target.profiles, &seen),
               *real = real_cause(command, *first);
    if (real) {
        /* The log shows that the job has used it, whatever a scan would suppose. */
        real->severity = told->severity;
        sc_quote_log(real, &seen);
        *told = *real;
    } else if (first->names.count && is_here(command, first->file)) {
        sc_add_facts(told, SC_FACTS({"sound_here", first->file}));
    }
}
