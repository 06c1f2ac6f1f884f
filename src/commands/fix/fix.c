#include "commands/fix/fix.h"

#include "commands/fix/search.h"
#include "core/os/scratch.h"
#include "environment/verdict/judge.h"

/* What was found in a copy is said of the environment. */
static void rename_prefix(sc_finding *finding, const char *copy, const char *prefix)
{
    finding->subject = sc_replace(finding->arena, finding->subject, copy, prefix);
    SC_EACH (fact, finding->facts) {
        fact->text = fact->text ? sc_replace(finding->arena, fact->text, copy, prefix) : NULL;
        SC_EACH (item, fact->list)
            *item = sc_replace(finding->arena, *item, copy, prefix);
    }
}

/* A trial needs files that Python can open. Returns the copy's prefix. */
static const char *enter_copy(sc_arena *scratch, const sc_variant *variant, sc_target *target)
{
    const char *copy = sc_path(scratch, sc_scratch_directory(scratch), "environment");
    sc_write_variant(scratch, variant, copy, "");
    target->tree = target->local = sc_tree_on_disk(scratch, "", SC_MAP_FILE);
    target->prefixes = sc_list_of(scratch, copy);
    target->sites_known = false;
    target->sites = (sc_strings){0};
    sc_variables variables = {0};
    SC_EACH (each, target->environment)
        SC_PUSH(
            scratch, variables,
            {each->name, each->value ? sc_replace(scratch, each->value, variant->of->prefix, copy) : NULL});
    target->environment = variables;
    return copy;
}

const symcheck_report *sc_scan_variant(const sc_command *command, const sc_variant *variant, bool with_trials)
{
    sc_arena *scratch = sc_scratch(command->arena);
    symcheck_target settings = *command->settings;
    settings.flags &= with_trials ? ~0U : ~(unsigned)SYMCHECK_TRY;
    sc_command scan = *command;
    scan.settings = &settings;
    scan.arena = scratch;
    scan.report = sc_report_like(scratch, command->report);
    scan.probes = false;
    scan.target.tree = scan.target.local = variant->tree;
    scan.target.catalogs = sc_catalogs_new(scratch, scan.target.machine);
    scan.target.environments = sc_environments_new(scratch);
    bool needs_copy = with_trials && variant->tree != variant->of->site.tree;
    const char *prefix = needs_copy ? enter_copy(scratch, variant, &scan.target) : variant->of->prefix;
    sc_scan_command(&scan, &(sc_scan_request){(const char *[]){prefix, NULL}});
    sc_report_accept(scan.report);

    symcheck_report *kept = sc_report_like(command->arena, command->report);
    sc_report_adopt_findings(kept, scan.report);
    kept->bad_input = scan.report->bad_input;
    kept->sections = sc_value_copy(command->arena, scan.report->sections);
    SC_EACH (finding, kept->findings)
        rename_prefix(*finding, prefix, variant->of->prefix);
    sc_arena_release(scratch);
    return kept;
}

static void add_hardware(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    (void)report;
    sc_add_hardware(work->scan->context, &target->driver);
}

static sc_hardware hardware_of(const sc_command *command)
{
    sc_hardware hardware = {0};
    sc_command aside = *command;
    aside.report = sc_report_in(command->arena);
    if (sc_has_fleet(command))
        sc_for_each_machine(&aside,
                            &(sc_fleet_work){add_hardware, .scan = &(sc_scan_request){.context = &hardware}});
    else
        sc_add_hardware(&hardware, &command->target.driver);
    return hardware;
}

static const sc_environment *environment_of(sc_command *command)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    const char *name = target->prefixes.count ? target->prefixes.at[0] : "the environment",
               *problem = "no Python environment was found";
    if (target->root || target->prefixes.count > 1) {
        sc_report_bad_input(command->report, target->root ? target->root : name,
                            "fix takes one environment of this machine; for an image, run it inside");
        return NULL;
    }
    SC_EACH (site, sc_sites(arena, target)) {
        const char *prefix = sc_prefix_of_site(arena, *site);
        if (!prefix || (target->prefixes.count && !sc_starts(*site, name)))
            continue;
        const sc_environment *environment = sc_environment_of(
            arena, target, (sc_place){target->tree, sc_real_path(arena, target->tree, *site)});
        const char *python = environment->prefix ? environment->interpreter.place.path : NULL;
        if ((environment->is_windows && environment->interpreter.version) ||
            (python && sc_exists(arena, target->tree, python)))
            return environment;
        problem = "it has no Python, so no installer can change it; make the environment again";
    }
    if (sc_exists(arena, target->tree, sc_path(arena, name, ".venv/pyvenv.cfg")))
        problem = "it is no environment, but its .venv is one";
    sc_report_bad_input(command->report, name, problem);
    return NULL;
}

static const char *why_left(sc_arena *arena, const sc_mending *search)
{
    enum { MOST_SHOWN = 4 };
    if (search->session->absent_installer || search->session->refusal)
        return "run this again once the installer works";
    return search->tried.count ? sc_format(arena, "none was found; these were tried: %s",
                                           sc_join_some(arena, search->tried, MOST_SHOWN))
                               : "the installer finds no other wheel that fits beside what is installed";
}

/* What is left is the user's, and must not send them back here. */
static void report_left(symcheck_report *report, const sc_mending *search, const symcheck_report *last)
{
    sc_arena *arena = report->arena;
    const sc_session *session = search->session;
    SC_EACH (finding, last->findings) {
        SC_EACH (fact, (*finding)->facts) {
            const char *wanted = fact->text ? strstr(fact->text, SC_LOOKS_FOR) : NULL;
            if (wanted && sc_fails(last, *finding))
                fact->text = sc_format(arena, "it takes %s; %s", wanted + strlen(SC_LOOKS_FOR),
                                       why_left(arena, search));
        }
        if (sc_severity(*finding) != SYMCHECK_NOTE)
            SC_PUSH(arena, report->findings, *finding);
    }
    if (!sc_failures(arena, last).count)
        return;
    if (session->absent_installer)
        sc_report_add(report, &sc_cause_installer_absent, SC_MAY_FAIL, session->absent_installer, NULL);
    if (session->refusal)
        sc_report_add(report, &sc_cause_index_unreachable, SC_MAY_FAIL, "the index",
                      SC_FACTS({"problem", session->refusal}));
    else if (session->conflict && !search->tried.count && !search->held.count)
        sc_report_add(report, &sc_cause_release_not_tried, SC_MAY_FAIL, "the packages",
                      SC_FACTS({"problem", session->conflict},
                               {"remedy", "loosen the requirement that stands in the way"}));
    const char *remedy = "take another release from where it came from; the index's may be a stranger's";
    SC_EACH (name, sc_map_keys(arena, &search->held))
        sc_report_add(report, &sc_cause_release_not_tried, SC_MAY_FAIL, *name,
                      SC_FACTS({"problem", sc_map_get(&search->held, *name)}, {"remedy", remedy}));
    if (search->untried_index)
        sc_report_add(report, &sc_cause_index_untried, SC_MAY_FAIL, search->untried_index, NULL);
    if (search->has_hit_bound)
        sc_report_add(report, &sc_cause_tries_used_up, SC_MAY_FAIL, "the search", NULL);
}

static const char *outcome_of(const sc_session *session, const symcheck_report *last, bool has_command)
{
    if (sc_failures(session->arena, last).count && has_command)
        return "that is what the command leaves";
    if (sc_failures(session->arena, last).count)
        return session->absent_installer || session->refusal ? "no install could be tried"
                                                             : "no install was found that mends it";
    if (sc_report_count(last, SYMCHECK_WARNING))
        return has_command ? "the command leaves no error; --strict would try to mend the warnings too"
                           : "there is no error to mend; --strict would try to mend the warnings";
    return has_command ? "it passes after that command" : "it passes as it is";
}

static void report_command(sc_command *command, sc_session *session, const sc_attempt *start,
                           const sc_attempt *end)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    sc_strings mended = {0};
    SC_EACH (failure, sc_failures_in(arena, start->report))
        if (!sc_has_fault(end->report, *failure))
            sc_add_once(arena, &mended, sc_failure_in_words(arena, &start->variant, *failure));
    sc_set_strings(report->sections, "mends", mended);
    bool changes_lock = sc_get(session->settings, "lists") && !end->variant.index;
    const char *line = sc_command_line(session, &start->variant, &end->variant, changes_lock,
                                       sc_set_new(report->sections, "changes", SC_ARRAY));
    if (sc_project_of(arena, &start->variant) && !changes_lock && end->variant.asked.count)
        sc_report_add(report, &sc_cause_lock_file_undoes_it, SC_HARMLESS, "uv.lock",
                      SC_FACTS({"packages", .list = end->variant.asked}));
    if (line)
        sc_set_text(report->sections, "command", line);
    else
        sc_set_new(report->sections, "command", SC_NULL);
    if (sc_get(end->report->sections, "trials"))
        sc_set(report->sections, "trials", sc_get(end->report->sections, "trials"));
    const char *outcome = outcome_of(session, end->report, line);
    const char *scope = sc_target_has_device(&command->target) ? sc_device_scope(arena, &command->target)
                                                               : "; no GPU or driver was checked";
    /* The active environment may be another than the user thinks. */
    if (!command->target.prefixes.count)
        outcome = sc_format(arena, "%s: %s", start->variant.of->prefix, outcome);
    report->summary =
        sc_format(arena, "%s%s", outcome, sc_has_fleet(command) ? ", for all the machines" : scope);
}

void sc_fix_command(sc_command *command, sc_listener listener)
{
    sc_arena *arena = command->arena;
    const sc_environment *environment = environment_of(command);
    if (!environment)
        return;
    bool takes_trials = command->settings->flags & SYMCHECK_TRY;
    if (takes_trials && (environment->is_windows || !(environment->is_virtual || environment->is_conda))) {
        sc_report_bad_input(
            command->report, environment->prefix,
            "--try runs a copy, and only a virtual or conda environment of Linux can be copied");
        return;
    }
    sc_probe_driver(arena, command, &command->target, NULL, 0);
    /* A machine without a driver still has an environment to mend. */
    if (command->probes && !command->target.driver.cuda)
        command->target.driver = command->settings->target.driver;
    sc_attempt start = {sc_variant_as_is(arena, environment)};
    start.report = sc_scan_variant(command, &start.variant, takes_trials);
    if (start.report->bad_input) {
        sc_report_adopt_findings(command->report, start.report);
        command->report->bad_input = true;
        return;
    }
    sc_session session = {arena, &command->target, listener};
    sc_mending search = {&session, hardware_of(command), command};
    sc_attempt end = sc_search_from(&search, start);
    /* No command is printed after which a trial fails. */
    SC_EACH (failure, sc_failures(arena, end.report))
        end = takes_trials && (*failure)->evidence == SC_SEEN ? start : end;
    command->report->site = command->report->real_site = environment->site.path;
    report_left(command->report, &search, end.report);
    report_command(command, &session, &start, &end);
    /* Each scan has applied it. */
    command->report->policy = (sc_policy){0};
}
