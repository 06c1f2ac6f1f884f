#include "commands/explain.h"

#include "check/target/environment.h"
#include "check/target/windows.h"
#include "commands/rules.h"
#include "commands/suspects.h"
#include "core/report/group.h"
#include "environment/rules/rules.h"
#include "observe/logs/explain.h"
#include "sources/select.h"

#include <errno.h>
#include <fcntl.h>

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

/* Windows names only what was asked for: a file, or the last part of an extension's name. */
static bool stops_named_load(sc_arena *arena, const sc_finding *finding, const sc_sighting *seen)
{
    sc_strings files = sc_fact_of(finding, "files").list;
    bool is_named = !seen->names.count;
    SC_EACH (file, files)
        is_named = is_named || sc_starts(sc_basename(*file), sc_format(arena, "%s.", seen->names.at[0]));
    sc_finding if_used = *finding;
    sc_mark_seen(&if_used, SC_FAILS);
    return is_named &&
           (sc_stops_load(&if_used) ||
            sc_equal(finding->cause.id, sc_cause_old_msvcp140_by_import_order.id)) &&
           (sc_severity(finding) != SYMCHECK_NOTE || (seen->names.count && finding->fault != SC_OWN_FAULT));
}

static bool accounts_for(sc_arena *arena, const sc_finding *finding, const sc_sighting *seen)
{
    if (finding->cause.code == SC_NOT_CHECKED || finding->cause.code == SC_LINK_FRAGILE)
        return false;
    /* A compiler's message starts with its name. */
    if (sc_starts(seen->quote, "nvcc ") &&
        (sc_equal(finding->subject, "NVRTC") || sc_starts(finding->subject, "ptxas")))
        return false;
    if (sc_get(seen->row, "of_load"))
        return stops_named_load(arena, finding, seen);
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
    sc_finding *found = account_in(checked, seen);
    /* Of a file for another machine, the loader says that it is not there. */
    SC_EACH (finding, checked->findings)
        if (!found && path == seen->file && sc_severity(*finding) == SYMCHECK_ERROR && seen->names.count &&
            sc_equal(sc_basename(seen->names.at[0]), sc_basename(path)) &&
            (*finding)->cause.code != SC_BAD_INPUT)
            found = *finding;
    return found;
}

static sc_finding *account_in_toolchains(sc_command *command, const sc_sighting *seen)
{
    sc_arena *arena = command->arena;
    sc_target target = command->target;
    /* A compiler names the GPU that it does not know. */
    sc_strings words = sc_words(arena, seen->quote, " '\"");
    unsigned arch = 0;
    SC_EACH (word, words)
        if ((sc_starts(*word, "sm_") || sc_starts(*word, "compute_")) && sc_arch_parse(*word).number)
            arch = sc_arch_parse(*word).number;
    if (arch)
        target.driver.gpus = (sc_gpus){sc_copy(arena, &(sc_gpu){NULL, arch}, sizeof(sc_gpu)), 1, 1};
    symcheck_report *checked = sc_report_in(arena);
    sc_strings sites = seen->site ? sc_list_of(arena, seen->site) : sc_sites(arena, &target);
    sc_check_toolchains(checked, &target, sc_packages_in(arena, target.tree, sites), NULL);
    /* It may be one that only a variable asks for. */
    SC_EACH (finding, checked->findings)
        if (sc_equal((*finding)->cause.id, sc_cause_variable_names_unknown_gpu.id) &&
            sc_arch_parse(sc_fact_of(*finding, "architecture").text).number == arch)
            return *finding;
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
    const char *here = command->target.working_directory;
    seen.file = seen.file ? sc_path_from_windows(arena, &command->target, here, seen.file) : NULL;
    seen.site = seen.site ? sc_path_from_windows(arena, &command->target, here, seen.site) : NULL;
    if (command->target.prefixes.count && !is_here(command, seen.site) &&
        sc_sites(arena, &command->target).count)
        seen.site = command->target.sites.at[0];
    sc_code code = sc_code_named(sc_get_text(seen.row, "code"));
    if (sc_get_number(seen.row, "is_own") ||
        (!seen.names.count && !sc_get(seen.row, "subjects") && !sc_get(seen.row, "of_load")))
        return NULL;
    sc_finding *found = is_here(command, seen.file) ? account_in_files(command, seen.file, &seen) : NULL;
    if (found || !is_here(command, seen.site))
        return found;
    found = account_in_toolchains(command, &seen);
    return found || is_about_toolchain(code) ? found : account_in_files(command, seen.site, &seen);
}

static bool is_of_device(sc_code code)
{
    return code == SC_NO_KERNEL_IMAGE || code == SC_PTX_TOO_NEW || code == SC_IMAGE_REJECTED ||
           (code >= SC_DRIVER_MISSING && code <= SC_NO_DEVICE);
}

/* The CUDA runtime takes a driver that is absent for one that is too old. */
static bool corrects(const sc_finding *finding, const sc_value *row)
{
    return sc_equal(finding->cause.id, sc_cause_no_libcuda.id) &&
           sc_code_named(sc_get_text(row, "code")) == SC_DRIVER_TOO_OLD;
}

static bool bears_on(const sc_finding *finding, const sc_value *row)
{
    const char *package = sc_fact_of(finding, "package").text;
    if (sc_severity(finding) == SYMCHECK_NOTE)
        return false;
    if (corrects(finding, row))
        return true;
    if (sc_get(row, "packages") || sc_get(row, "causes"))
        return (package && sc_matches(row, "packages", package)) ||
               sc_matches(row, "causes", finding->cause.id);
    return finding->cause.code == sc_code_named(sc_get_text(row, "code"));
}

sc_finding *sc_doctors_finding(sc_command *command, const sc_value *row, const char *site)
{
    bool is_about_package = sc_get(row, "packages") || sc_get(row, "causes");
    /* Unless the log names an environment of this machine, the active one tells only of a package that the
     * log names. */
    if (!is_about_package &&
        (!is_of_device(sc_code_named(sc_get_text(row, "code"))) || !sc_target_has_device(&command->target) ||
         !(command->probes || command->target.prefixes.count || is_here(command, site))))
        return NULL;
    if (site && !is_here(command, site) && !command->target.prefixes.count)
        return NULL;
    const symcheck_report *checked = sc_examine_site(command, site);
    sc_findings fitting = {0};
    SC_EACH (finding, checked->findings)
        if (bears_on(*finding, row))
            SC_PUSH(command->arena, fitting, *finding);
    fitting = sc_group_findings(command->arena, fitting);
    return fitting.count ? fitting.at[0] : NULL;
}

sc_finding *sc_explain_failure(sc_command *command, const sc_sightings *seen)
{
    symcheck_report *report = command->report;
    const sc_sighting *first = sc_main_sighting(seen);
    sc_finding *told = sc_explain_message(report, command->target.profiles, seen),
               *real = real_cause(command, *first),
               *doctors = real ? NULL : sc_doctors_finding(command, first->row, first->site);
    if (doctors && corrects(doctors, first->row))
        real = doctors;
    if (real) {
        /* The log shows that the job has used it, whatever a scan would suppose. */
        sc_mark_seen(real, told->effect);
        sc_quote_log(real, seen);
        *told = *real;
        return told;
    }
    /* ctypes raises that one for a name that the caller asks for. */
    if (first->names.count && is_here(command, first->file) && !sc_starts(first->quote, "AttributeError"))
        sc_add_facts(told, SC_FACTS({"sound_here", first->file}));
    if (doctors) {
        sc_mark_seen(doctors, told->effect);
        SC_PUSH(report->arena, report->findings, doctors);
        sc_add_facts(told,
                     SC_FACTS({"_fix", "see the other finding, which is from the environment's files"}));
    }
    return told;
}

typedef struct reading {
    const char *name; /* NULL for the only log */
    sc_sightings seen;
} reading;

static reading read_log(symcheck_report *report, const char *name, int descriptor, sc_bytes text)
{
    sc_stream *stream = sc_stream_open(report->arena, descriptor, text);
    if (sc_stream_problem(stream)) {
        sc_report_bad_input(report, name ? name : "the log", sc_stream_problem(stream));
        return (reading){0};
    }
    reading log = {name, sc_find_messages(report->arena, stream)};
    if (log.seen.is_zip)
        sc_report_bad_input(report, name ? name : "the log",
                            "it is a zip file; unpack it, and give the logs in it");
    else if (sc_stream_problem(stream))
        sc_report_add(report, &sc_cause_log_damaged, SC_MAY_FAIL, name ? name : "the log",
                      SC_FACTS({"problem", sc_stream_problem(stream)}));
    return log;
}

/* A cause before what follows from it; and of two causes the earlier, where both logs have times. */
static bool tells_more(const sc_sightings *one, const sc_sightings *other)
{
    sc_outcome_of_log own = sc_outcome_in(one), theirs = sc_outcome_in(other);
    int64_t time = sc_origin_in(one).microseconds, other_time = sc_origin_in(other).microseconds;
    if (own <= SC_UNKNOWN_ERROR && theirs <= SC_UNKNOWN_ERROR && time && other_time && time != other_time)
        return time < other_time;
    return own < theirs;
}

static void close_log(void *resource)
{
    int *descriptor = resource;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static reading read_logs(sc_command *command, const char *const *paths)
{
    reading best = {0};
    for (const char *const *path = paths; *path; path++) {
        int descriptor = open(*path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
        if (descriptor < 0) {
            sc_report_unreadable(command->report, *path, errno);
            continue;
        }
        int *kept = sc_copy(command->arena, &descriptor, sizeof descriptor);
        sc_defer(command->arena, close_log, kept);
        reading log = read_log(command->report, sc_dup(command->arena, *path), descriptor, (sc_bytes){0});
        close_log(kept);
        if (!best.name || tells_more(&log.seen, &best.seen))
            best = log;
    }
    return best;
}

void sc_explain_command(sc_command *command, const sc_explain_request *request)
{
    symcheck_report *report = command->report;
    reading log = request->paths ? read_logs(command, request->paths)
                                 : read_log(report, NULL, request->descriptor, request->text);
    if (report->bad_input)
        return;
    sc_outcome_of_log outcome = sc_outcome_in(&log.seen);
    if (outcome == SC_NOTHING_SEEN) {
        sc_report_add(report, &sc_cause_no_known_message, SC_HARMLESS, "the log", NULL);
        return;
    }
    if (outcome == SC_UNKNOWN_ERROR && sc_explain_failed_import(command, &log.seen.ending)) {
        sc_add_facts(report->findings.at[0],
                     SC_FACTS({"line", sc_format(report->arena, "%zu", log.seen.ending.line)},
                              {"quote", log.seen.ending.quote}, {"log", log.name}));
        return;
    }
    bool is_ours = outcome == SC_OUR_FAILURE || outcome == SC_ONLY_WARNING;
    sc_add_facts(is_ours ? sc_explain_failure(command, &log.seen)
                         : sc_explain_other_ending(report, &log.seen),
                 SC_FACTS({"log", log.name}));
}
