#include "commands/fix/fix.h"

#include "commands/fix/command_line.h"
#include "commands/fix/search.h"
#include "commands/fleet.h"
#include "commands/scan.h"
#include "core/os/parallel.h"
#include "environment/verdict/remedies.h"

typedef struct scanning {
    const sc_command *command;
    const sc_variant *variant;
    symcheck_report *draft, *kept;
} scanning;

static void keep(void *context)
{
    scanning *job = context;
    job->kept = sc_report_like(job->command->arena, job->command->report);
    sc_report_adopt_findings(job->kept, job->draft);
    job->kept->bad_input = job->draft->bad_input;
}

static void scan_in(sc_arena *scratch, void *context)
{
    scanning *job = context;
    sc_command command = *job->command;
    command.arena = scratch;
    command.report = job->draft = sc_report_like(scratch, job->command->report);
    command.probes = false;
    sc_target *target = &command.target;
    target->tree = target->local = job->variant->tree;
    target->catalogs = sc_catalogs_new(scratch, target->machine);
    target->environments = sc_environments_new(scratch);
    sc_scan_command(&command, &(sc_scan_request){(const char *[]){job->variant->of->prefix, NULL}});
    sc_report_accept(job->draft);
    sc_guard_for(scratch, job->command->arena, keep, job);
}

static const symcheck_report *scan(void *context, const sc_variant *variant)
{
    scanning job = {context, variant};
    sc_with_scratch(job.command->arena, scan_in, &job);
    return job.kept;
}

static unsigned least(unsigned a, unsigned b)
{
    return a && b ? SC_MIN(a, b) : a + b;
}

static void add_hardware(symcheck_report *report, sc_target *target, const sc_fleet_work *work)
{
    (void)report;
    sc_hardware *all = work->scan->context, own = sc_hardware_of(&target->driver);
    *all = (sc_hardware){least(all->oldest_gpu, own.oldest_gpu),
                         own.newest_gpu > all->newest_gpu ? own.newest_gpu : all->newest_gpu,
                         least(all->cuda_major, own.cuda_major)};
}

static sc_hardware hardware_of(const sc_command *command)
{
    sc_hardware hardware = {0};
    sc_command aside = *command;
    aside.report = sc_report_in(command->arena);
    if (!sc_has_fleet(command))
        return sc_hardware_of(&command->target.driver);
    sc_for_each_machine(&aside,
                        &(sc_fleet_work){add_hardware, .scan = &(sc_scan_request){.context = &hardware}});
    return hardware;
}

static const sc_environment *environment_of(sc_command *command)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_strings sites = sc_sites(arena, target);
    const char *name = target->prefixes.count ? target->prefixes.at[0] : "the environment",
               *problem = "no Python environment was found";
    if (target->root || target->prefixes.count > 1) {
        sc_report_bad_input(command->report, target->root ? target->root : name,
                            "fix takes one environment of this machine; for an image, run it inside");
        return NULL;
    }
    SC_EACH (site, sites) {
        const char *prefix = sc_prefix_of_site(arena, *site);
        if (!prefix || (target->prefixes.count && !sc_starts(*site, name)))
            continue;
        const sc_environment *environment = sc_environment_of(
            arena, target, (sc_place){target->tree, sc_real_path(arena, target->tree, *site)});
        if (environment->is_windows && environment->interpreter.version)
            return environment;
        if (environment->prefix && environment->interpreter.place.path &&
            sc_exists(arena, target->tree, environment->interpreter.place.path))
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
    enum { MOST_SHOWN = 12 };
    const sc_workshop *shop = search->shop;
    if (shop->absent_installer || shop->unreachable)
        return "run this again once the installer works";
    return search->tried.count ? sc_format(arena, "none was found; these were tried: %s",
                                           sc_join_some(arena, search->tried, MOST_SHOWN))
                               : "the installer finds no other wheel that fits beside what is installed";
}

/* What is left is the user's, and must not send them back here. */
static void report_left(symcheck_report *report, const sc_mending *search, const symcheck_report *last)
{
    const sc_workshop *shop = search->shop;
    SC_EACH (finding, last->findings) {
        if (sc_severity(*finding) == SYMCHECK_NOTE)
            continue;
        SC_EACH (fact, (*finding)->facts)
            if (fact->text && sc_starts(fact->text, "symcheck fix ") && strstr(fact->text, "it looks for "))
                fact->text =
                    sc_severity(*finding) == SYMCHECK_ERROR || report->strict
                        ? sc_format(report->arena, "it takes %s; %s",
                                    strstr(fact->text, "it looks for ") + strlen("it looks for "),
                                    why_left(report->arena, search))
                        : sc_replace(report->arena, fact->text, "symcheck fix ", "symcheck fix --strict ");
        SC_PUSH(report->arena, report->findings, *finding);
    }
    if (!sc_failures_in(report->arena, last).count)
        return;
    if (shop->absent_installer)
        sc_report_add(report, &sc_cause_installer_absent, SC_MAY_FAIL, shop->absent_installer, NULL);
    if (shop->unreachable)
        sc_report_add(report, &sc_cause_index_unreachable, SC_MAY_FAIL, "the index",
                      SC_FACTS({"problem", shop->unreachable}));
    if (search->untried_index)
        sc_report_add(report, &sc_cause_index_untried, SC_MAY_FAIL, search->untried_index, NULL);
    if (search->has_hit_bound)
        sc_report_add(report, &sc_cause_tries_used_up, SC_MAY_FAIL, "the search", NULL);
}

static void report_command(sc_command *command, sc_workshop *shop, const sc_trial *start, const sc_trial *end)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    sc_findings failures = sc_failures_in(arena, start->report);
    sc_strings mended = {0};
    SC_EACH (failure, failures)
        if (!sc_has_failure(end->report, *failure))
            sc_add_once(arena, &mended, sc_failure_in_words(arena, &start->variant, *failure));
    sc_set_strings(report->sections, "mends", mended);
    const char *line = sc_command_line(shop, &start->variant, &end->variant,
                                       sc_set_new(report->sections, "changes", SC_ARRAY));
    const char *lock = sc_path(arena, sc_dirname(arena, start->variant.of->prefix), "uv.lock");
    if (line && sc_equal(sc_basename(start->variant.of->prefix), ".venv") &&
        sc_exists(arena, start->variant.tree, lock) && end->variant.asked.count)
        sc_report_add(report, &sc_cause_lock_file_undoes_it, SC_HARMLESS, lock,
                      SC_FACTS({"packages", .list = end->variant.asked}));
    if (line)
        sc_set_text(report->sections, "command", line);
    else
        sc_set_new(report->sections, "command", SC_NULL);
    const char *outcome = line ? "it passes after that command" : "it passes as it is";
    if (sc_failures_in(arena, end->report).count)
        outcome = line                                          ? "that is what the command leaves"
                  : shop->absent_installer || shop->unreachable ? "no install could be tried"
                                                                : "no install was found that mends it";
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
    sc_probe_driver(arena, command, &command->target, NULL, 0);
    /* A machine without a driver still has an environment to mend. */
    if (command->probes && !command->target.driver.cuda)
        command->target.driver = command->settings->target.driver;
    sc_trial start = {sc_variant_as_is(arena, environment)};
    start.report = scan(command, &start.variant);
    if (start.report->bad_input) {
        sc_report_adopt_findings(command->report, start.report);
        command->report->bad_input = true;
        return;
    }
    sc_workshop shop = {arena, &command->target, listener};
    sc_mending search = {&shop, hardware_of(command), scan, command};
    sc_trial end = sc_search_from(&search, start);
    command->report->site = command->report->real_site = environment->site.path;
    report_left(command->report, &search, end.report);
    report_command(command, &shop, &start, &end);
    /* Each scan has applied it. */
    command->report->policy = (sc_policy){0};
}
