#include "observe/trials/trials.h"

#include "check/packages/installer.h"

static const sc_package *lacking_package(const sc_trials *trials, const sc_trial *trial)
{
    return sc_package_of_module(trials, sc_get_text(trial->result, "lacking"));
}

/* Those whose code the exception was raised through, from the outermost on. */
static sc_package_list callers_of(const sc_trials *trials, const sc_trial *trial)
{
    sc_package_list callers = {0};
    SC_EACH (module, sc_get_strings(trials->report->arena, trial->result, "raised_through")) {
        const sc_package *package = sc_package_of_module(trials, *module);
        if (package && package != lacking_package(trials, trial))
            SC_PUSH(trials->report->arena, callers, package);
    }
    return callers;
}

void sc_add_trial_facts(const sc_trials *trials, const sc_trial *trial, sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    const char *exception = sc_get_text(trial->result, "exception"), *ending = "fails";
    const sc_package *lacking = lacking_package(trials, trial);
    sc_package_list callers = callers_of(trials, trial);
    int64_t status = sc_get_number(trial->result, "status");
    if (status < 0)
        ending = sc_format(arena, "crashes%s (%s)", sc_get(trial->result, "finished") ? " at its exit" : "",
                           strsignal((int)-status));
    sc_add_facts(finding, SC_FACTS({"ending", ending}, {"tool", trial->tool},
                                   {"exception", exception ? sc_format(arena, "%.200s", exception) : NULL},
                                   {"user", callers.count ? sc_package_title(arena, SC_LAST(callers)) : NULL},
                                   {"lacking_module", sc_get_text(trial->result, "absent_module")},
                                   {"absent_file", sc_get_text(trial->result, "absent_file")},
                                   {"lacking_package", lacking ? sc_package_title(arena, lacking) : NULL}));
    if (lacking && lacking != trial->package)
        sc_add_facts(finding, SC_FACTS(SC_OTHER_PACKAGE_FACTS(lacking)));
}

/* The words of the failure that may be paths or their ends, by their file names. Each starts with a slash. */
static sc_map paths_named(sc_arena *arena, const sc_trial *trial)
{
    sc_map paths = {0};
    SC_EACH (word, sc_words(arena, sc_format(arena, "%s %s", trial->output, trial->tool ? trial->tool : ""),
                            " \n:;,'\"`()[]<>"))
        if (strpbrk(*word, "./"))
            sc_map_set(arena, &paths, sc_basename(*word), sc_normalize(arena, sc_path(arena, "/", *word)));
    return paths;
}

/* A file that the failure names, and that is not as its package's RECORD lists it. People patch source files,
 * so of those only a loss counts. */
static bool blames_file(const sc_trials *trials, const sc_trial *trial, sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    sc_map paths = paths_named(arena, trial);
    const sc_package *lacking = lacking_package(trials, trial);
    const char *module = sc_get_text(trial->result, "absent_module");
    SC_EACH (each, sc_packages_of_environment(arena, trials->target, trials->selected->is)) {
        const sc_package *package = *each;
        SC_EACH (row, package->files) {
            const char *named = sc_map_get(&paths, sc_basename(row->path));
            bool is_module = module && package == lacking &&
                             sc_equal(sc_module_of_file(arena, package, row->path), module);
            sc_place place = named || is_module ? sc_place_of_row(arena, package, row) : (sc_place){0};
            if (!place.path || !(is_module || sc_ends(place.path, named)) || sc_is_from_conda(arena, package))
                continue;
            bool is_there = sc_exists(arena, place.tree, place.path);
            if (is_there && (!row->size || sc_ends(row->path, ".py") ||
                             sc_open(arena, place.tree, place.path)->backing.size == row->size))
                continue;
            sc_add_facts(finding, SC_FACTS({"damaged_file", place.path}, {"_is_there", is_there ? "" : NULL},
                                           {"holder", sc_package_title(arena, package)},
                                           {"command", sc_restore_command(arena, package)}));
            return true;
        }
    }
    return false;
}

/* A requirement of a caller that is not met, and that the exception is about. */
static bool blames_requirement(const sc_trials *trials, const sc_trial *trial, sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    const char *exception = sc_get_text(trial->result, "exception"),
               *said = exception ? sc_normal_name(arena, exception, strlen(exception)) : "";
    sc_package_list callers = callers_of(trials, trial);
    SC_EACH (caller, callers)
        SC_EACH (wanted, (*caller)->requirements) {
            const sc_package *other = sc_installed((*caller)->catalog, wanted->name);
            if (!wanted->active || (other && !sc_unmet_requirement(arena, *caller, other)))
                continue;
            bool is_involved =
                other && (other == lacking_package(trials, trial) || other == SC_LAST(callers));
            if (!is_involved && !strstr(said, wanted->name))
                continue;
            const char *text = sc_requirement_text(arena, wanted);
            sc_add_facts(finding,
                         SC_FACTS({"holder", sc_package_title(arena, *caller)}, {"requirement", text},
                                  {"installed_version", other ? other->version : NULL},
                                  {"command", sc_install_command(arena, *caller, sc_list_of(arena, text))}));
            return true;
        }
    return false;
}

void sc_find_trial_cause(const sc_trials *trials, const sc_trial *trial, sc_finding *finding)
{
    const char *variable = sc_get_text(trial->result, "passes_without");
    if (finding->cause.cause != sc_cause_trial_failed.cause &&
        finding->cause.cause != sc_cause_known_message.cause)
        return;
    sc_add_facts(finding, SC_FACTS({"passes_without", variable}));
    if (variable || blames_file(trials, trial, finding) || blames_requirement(trials, trial, finding)) {
        finding->cause.cause = sc_cause_trial_evidence.cause;
        finding->cause.fix = sc_cause_trial_evidence.fix;
    }
}
