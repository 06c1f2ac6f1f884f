#include "commands/suspects.h"

#include "commands/doctor.h"
#include "commands/rules.h"
#include "core/report/group.h"
#include "sources/select.h"

#include <ctype.h>
#include <sys/stat.h>

enum { MOST_FINDINGS = 3 };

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
        if (sc_severity(*finding) <= least && !(*finding)->accepted)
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

symcheck_report *sc_examine_site(sc_command *command, const char *site)
{
    sc_arena *arena = command->arena;
    symcheck_report *checked = sc_report_like(arena, command->report);
    sc_target *target = sc_copy(arena, &command->target, sizeof *target);
    if (site && sc_exists(arena, target->tree, site) && !target->prefixes.count) {
        target->prefixes = sc_list_of(arena, site);
        target->sites_known = false;
        target->sites = (sc_strings){0};
    }
    if (sc_sites(arena, target).count || command->probes)
        sc_doctor(checked, command, target);
    sc_report_accept(checked);
    return checked;
}

/* `pip install --target` makes a site of any name. */
static const char *site_holding(sc_command *command, const char *path)
{
    sc_arena *arena = command->arena;
    const char *site = sc_site_above(arena, path);
    for (const char *above = path; !site && *above == '/' && above[1]; above = sc_dirname(arena, above))
        site = sc_expand(arena, command->target.tree, above, "*.dist-info").count ? above : NULL;
    return site;
}

/* A catalog looks up only the owners of native files. */
static const sc_package *package_at(sc_command *command, const char *path)
{
    const char *site = site_holding(command, path), *row_path = site ? sc_path_below(path, site) : NULL;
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
 * and a warning that the exception's message bears out. `message` is NULL for a crash. */
static sc_findings check_packages_of(sc_command *command, sc_strings paths, const char *message,
                                     bool may_be_load)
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
        else if (is_about(*problem, &names) && sc_severity(*problem) == SYMCHECK_ERROR &&
                 (!is_of_machine || sc_speaks_of_gpu(message)))
            SC_PUSH(arena, errors, *problem);
    }
    /* The job has used it, whatever the doctor would suppose. */
    SC_EACH (finding, named)
        sc_mark_seen(*finding, SC_FAILS);
    if (named.count || errors.count || !may_be_load)
        return named.count ? named : errors;
    /* The doctor leaves out the packages that use no GPU. */
    problems = sc_problems_of_file(command, site, SYMCHECK_ERROR);
    SC_EACH (problem, problems)
        if (sc_fact_of(*problem, "package").text && is_about(*problem, &names))
            SC_PUSH(arena, errors, *problem);
    return errors;
}

static void report_first(symcheck_report *report, sc_findings found)
{
    report->findings = (sc_findings){found.at, SC_MIN(found.count, MOST_FINDINGS), found.count};
}

void sc_explain_unknown_exception(sc_command *command, sc_strings imports, const char *traceback,
                                  const char *exception)
{
    sc_arena *arena = command->arena;
    sc_strings frames = {0};
    const char *last = traceback;
    bool is_own_code = true;
    for (const char *at = traceback; (at = strstr(at, "File \"")); last = at) {
        at += strlen("File \"");
        const char *frame = sc_dup_n(arena, at, strcspn(at, "\""));
        sc_add_once(arena, &frames, frame);
        is_own_code = is_own_code && !site_holding(command, frame);
    }
    const char *message = last + strcspn(last, "\n");
    if (sc_is_programs_mistake(exception))
        return;
    bool blames_imports = frames.count && is_own_code && sc_speaks_of_gpu(message);
    report_first(command->report, check_packages_of(command, blames_imports ? imports : frames, message,
                                                    sc_is_failed_import(exception)));
}

bool sc_explain_failed_import(sc_command *command, const sc_ending *ending)
{
    if (ending->frame && sc_is_failed_import(ending->quote))
        report_first(command->report, check_packages_of(command, sc_list_of(command->arena, ending->frame),
                                                        ending->quote, true));
    return command->report->findings.count;
}

/* The loader ends a process with a status, and a missing library or compiler raises an exception. */
static bool could_cause(sc_code code, sc_job_end end)
{
    bool is_loaders =
        code == SC_UNRESOLVED_SYMBOL || code == SC_DEPENDENCY_NOT_FOUND || code == SC_VERSION_NOT_FOUND;
    if (end == SC_BY_STATUS_1)
        return code == SC_VERSION_NOT_FOUND;
    if (code == SC_TOOLKIT_INCOMPLETE || code == SC_TOOLKIT_MISMATCH)
        return false;
    return end == SC_BY_LOADER || !is_loaders;
}

static void keep_causes(symcheck_report *report, sc_findings found, sc_job_end end)
{
    report->findings = (sc_findings){0};
    SC_EACH (finding, found)
        if (could_cause((*finding)->cause.code, end) && report->findings.count < MOST_FINDINGS)
            SC_PUSH(report->arena, report->findings, *finding);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

/* What the command starts, through programs that only pass their arguments on; NULL if that cannot be told.
 * Variables that it sets on the way are added to the target's. */
static const char *program_of(sc_command *command, sc_strings words)
{
    static const char *launchers[] = {"env",     "exec", "mpiexec", "mpirun",  "nice", "nohup",
                                      "numactl", "srun", "stdbuf",  "taskset", "time", "timeout"};
    sc_arena *arena = command->arena;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.at[i], *earlier = i ? words.at[i - 1] : "", *value = strchr(word, '=');
        if (sc_ends(word, "sh") && i + 2 < words.count && sc_equal(words.at[i + 1], "-c"))
            return strpbrk(words.at[i + 2], ";&|$`'\"(\n")
                       ? NULL
                       : program_of(command, sc_words(arena, words.at[i + 2], " "));
        /* Those of env change the variables or the directory. */
        if (*word == '-' && sc_equal(sc_basename(earlier), "env"))
            return NULL;
        if (value && *word != '-' && !memchr(word, '/', (size_t)(value - word))) {
            SC_PUSH(arena, command->target.environment,
                    {sc_dup_n(arena, word, (size_t)(value - word)), value + 1});
            continue;
        }
        if (*word == '-' || (i && isdigit((unsigned char)*word)) ||
            sc_contains((sc_strings){launchers, SC_COUNT(launchers)}, sc_basename(word)))
            continue;
        const char *path = strchr(word, '/') ? word : sc_which(arena, &command->target, word);
        if (path && is_program(path))
            return path;
        if (*earlier != '-')
            return NULL;
    }
    return NULL;
}

void sc_explain_end(sc_command *command, const char *const *words, sc_strings imports, sc_job_end end)
{
    sc_strings all = {0};
    for (const char *const *word = words; *word; word++)
        SC_PUSH(command->arena, all, *word);
    const char *program = program_of(command, all);
    if (program)
        keep_causes(command->report, sc_problems_of_file(command, program, SYMCHECK_ERROR), end);
    if (!command->report->findings.count && end != SC_BY_STATUS_1)
        keep_causes(command->report, check_packages_of(command, imports, NULL, true), end);
}
