#include "commands/suspects.h"

#include "commands/explain.h"
#include "commands/rules.h"
#include "explain/ending.h"
#include "report/group.h"

#include <sys/stat.h>

enum { MOST_FINDINGS = 3, MOST_WORDS = 32 };

void sc_probe_once(sc_command *command)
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

sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least)
{
    symcheck_report *checked = sc_report_like(command->arena, command->report);
    sc_selection selection = {0};
    sc_select_path(checked, &selection, sc_target_place(command->arena, &command->target, path), path);
    if (!checked->bad_input)
        sc_run_rules(checked, command, &command->target, &selection, (sc_progress){0});
    return checked->bad_input ? (sc_findings){0} : problems_in(checked, least);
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

static bool is_about(const sc_finding *finding, const sc_map *names)
{
    const char *package = sc_fact_of(finding, "package").text;
    sc_strings others = sc_fact_of(finding, "packages").list;
    bool is = !package || sc_map_get(names, package);
    SC_EACH (other, others)
        is = is || sc_map_get(names, *other);
    return is;
}

/* The exception names the very tool, path or value. */
static bool is_named_in(const sc_finding *finding, const char *message)
{
    static const char *const facts[] = {"value", "path", "directory"};
    enum { SHORTEST = 5 };
    bool is = message && strlen(finding->subject) >= SHORTEST &&
              strstr(message, sc_format(finding->arena, "%s: ", finding->subject));
    for (size_t i = 0; message && i < SC_COUNT(facts); i++) {
        const char *text = sc_fact_of(finding, facts[i]).text;
        is = is || (text && *text == '/' && strstr(message, sc_format(finding->arena, "'%s", text)));
    }
    return is;
}

/* What the doctor finds on the packages of those files, on what they require, and on the machine: its errors,
 * and a warning that the exception's message bears out. `message` may be NULL. */
static sc_findings check_packages_of(sc_command *command, sc_strings paths, const char *message)
{
    sc_arena *arena = command->arena;
    sc_map names = {0};
    const char *site = NULL;
    SC_EACH (path, paths) {
        const sc_package *package = package_at(command, *path);
        sc_package_list closure = package && !sc_map_get(&names, package->name)
                                      ? sc_requirement_closure(arena, package, true)
                                      : (sc_package_list){0};
        SC_EACH (each, closure)
            sc_map_add(arena, &names, (*each)->name, *each);
        site = package ? package->site : site;
    }
    if (!site)
        return (sc_findings){0};
    sc_probe_once(command);
    sc_findings problems = problems_in(sc_examine_site(command, site), SYMCHECK_WARNING), named = {0},
                errors = {0};
    SC_EACH (problem, problems) {
        bool is_of_machine = !sc_fact_of(*problem, "package").text;
        if (is_about(*problem, &names) && is_named_in(*problem, message))
            SC_PUSH(arena, named, *problem);
        /* A job for the CPU fails just as well on a machine without a GPU. */
        else if (is_about(*problem, &names) && (*problem)->severity == SYMCHECK_ERROR &&
                 (!is_of_machine || sc_speaks_of_gpu(message)))
            SC_PUSH(arena, errors, *problem);
    }
    return named.count ? named : errors;
}

void sc_explain_unknown_exception(sc_command *command, sc_strings imports, const char *traceback,
                                  const char *exception)
{
    sc_arena *arena = command->arena;
    sc_strings frames = {0};
    const char *last = traceback;
    for (const char *at = traceback; (at = strstr(at, "File \"")); last = at) {
        at += strlen("File \"");
        sc_add_once(arena, &frames, sc_dup_n(arena, at, strcspn(at, "\"")));
    }
    const char *message = last + strcspn(last, "\n");
    bool is_own_code = frames.count && !strstr(traceback, "-packages/");
    if (sc_is_programs_mistake(exception))
        return;
    sc_findings found =
        check_packages_of(command, is_own_code && sc_speaks_of_gpu(message) ? imports : frames, message);
    command->report->findings = (sc_findings){found.at, SC_MIN(found.count, MOST_FINDINGS), found.count};
}

/* The loader ends a process with a status, and a missing library or compiler raises an exception. */
static bool could_cause(sc_code code, bool is_by_loader)
{
    bool is_loaders =
        code == SC_UNRESOLVED_SYMBOL || code == SC_DEPENDENCY_NOT_FOUND || code == SC_VERSION_NOT_FOUND;
    if (code == SC_TOOLKIT_INCOMPLETE || code == SC_TOOLKIT_MISMATCH)
        return false;
    return is_by_loader || !is_loaders;
}

static void keep_causes(symcheck_report *report, sc_findings found, bool is_by_loader)
{
    report->findings = (sc_findings){0};
    SC_EACH (finding, found)
        if (could_cause((*finding)->cause.code, is_by_loader) && report->findings.count < MOST_FINDINGS)
            SC_PUSH(report->arena, report->findings, *finding);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

void sc_explain_crash(sc_command *command, const char *const *words, sc_strings imports, bool is_by_loader)
{
    sc_arena *arena = command->arena;
    sc_strings programs = {0};
    /* `env`, `timeout`, `mpirun` and `sh -c` start the program that matters. */
    for (const char *const *word = words; *word && programs.count < MOST_WORDS; word++) {
        sc_strings parts = sc_words(arena, *word, " ;&|");
        sc_add_once(arena, &programs, *word);
        SC_EACH (part, parts)
            sc_add_once(arena, &programs, *part);
    }
    SC_EACH (name, programs) {
        const char *path = strchr(*name, '/') ? *name : sc_which(arena, &command->target, *name);
        if (path && !command->report->findings.count && is_program(path))
            keep_causes(command->report, sc_problems_of_file(command, path, SYMCHECK_ERROR), is_by_loader);
    }
    if (!command->report->findings.count)
        keep_causes(command->report, check_packages_of(command, imports, NULL), is_by_loader);
}
