#include "commands/commands.h"

#include "observe/logs/explain.h"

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

static symcheck_report *scan_of(sc_command *command, const char *path)
{
    symcheck_report *checked = sc_report_like(command->arena, command->report);
    sc_selection selection = {0};
    sc_select_path(checked, &selection, sc_target_place(command->arena, &command->target, path), path);
    if (checked->bad_input)
        return sc_report_in(command->arena);
    sc_run_rules(checked, command, &command->target, &selection, (sc_progress){0});
    return checked;
}

sc_findings sc_problems_of_file(sc_command *command, const char *path, symcheck_severity least)
{
    return problems_in(scan_of(command, path), least);
}

/* What the doctor finds in the site, or else in the target's environment. `site` may be NULL. */
static symcheck_report *examine_site(sc_command *command, const char *site)
{
    sc_arena *arena = command->arena;
    symcheck_report *checked = sc_report_like(arena, command->report);
    sc_target *target = SC_COPY(arena, command->target);
    if (site && sc_exists(arena, target->tree, site) && !target->prefixes.count) {
        target->prefixes = sc_list_of(arena, site);
        target->sites_known = false;
        target->sites = (sc_strings){0};
    }
    if (sc_sites(arena, target).count || command->probes)
        sc_doctor(checked, command, target);
    return checked;
}

/* Whether the finding is about the very name that the log gives. */
static bool names_it(sc_arena *arena, const sc_finding *finding, const char *name)
{
    SC_EACH (key, SC_STRINGS("symbols", "missing_libraries", "version_needed", "library", "other_copy",
                             "package")) {
        sc_fact fact = sc_fact_of(finding, *key);
        SC_EACH (text, fact.text ? sc_list_of(arena, fact.text) : fact.list)
            if (sc_equal(sc_basename(sc_until(arena, *text, "@")), sc_basename(name)))
                return true;
    }
    return sc_equal(sc_basename(finding->subject), sc_basename(name));
}

/* Windows names only what was asked for: a file, or the last part of an extension's name. */
static bool stops_named_load(sc_arena *arena, const sc_finding *finding, const sc_message *seen)
{
    bool is_named = !seen->names.count;
    SC_EACH (file, sc_fact_of(finding, "files").list)
        is_named = is_named || sc_starts(sc_basename(*file), sc_format(arena, "%s.", seen->names.at[0]));
    sc_finding if_used = *finding;
    sc_mark_seen(&if_used, SC_FAILS);
    return is_named &&
           (sc_stops_load(&if_used) ||
            sc_equal(finding->cause.id, sc_cause_old_msvcp140_by_import_order.id)) &&
           (sc_severity(finding) != SYMCHECK_NOTE || (seen->names.count && finding->fault != SC_OWN_FAULT));
}

static bool accounts_for(sc_arena *arena, const sc_finding *finding, const sc_message *seen)
{
    if (finding->cause.code == SC_NOT_CHECKED || finding->cause.code == SC_LINK_FRAGILE)
        return false;
    /* A compiler's message starts with its name. */
    if (sc_starts(seen->quote, "nvcc ") &&
        (sc_equal(finding->subject, "NVRTC") || sc_starts(finding->subject, "ptxas")))
        return false;
    if (sc_get(seen->row, "of_load"))
        return stops_named_load(arena, finding, seen);
    SC_EACH (name, seen->names)
        if (names_it(arena, finding, *name))
            return true;
    return sc_matches(seen->row, "subjects", finding->subject);
}

/* The most severe finding that accounts for the message, or NULL. */
static sc_finding *account_in(const symcheck_report *checked, const sc_message *seen)
{
    sc_findings fitting = {0};
    SC_EACH (finding, checked->findings)
        if (accounts_for(checked->arena, *finding, seen))
            SC_PUSH(checked->arena, fitting, *finding);
    fitting = sc_group_findings(checked->arena, fitting);
    return fitting.count ? fitting.at[0] : NULL;
}

static sc_finding *account_in_files(sc_command *command, const char *path, const sc_message *seen)
{
    const symcheck_report *checked = scan_of(command, path);
    sc_finding *found = account_in(checked, seen);
    /* Of a file for another machine, the loader says that it is not there. */
    SC_EACH (finding, checked->findings)
        if (!found && path == seen->file && sc_severity(*finding) == SYMCHECK_ERROR && seen->names.count &&
            sc_equal(sc_basename(seen->names.at[0]), sc_basename(path)) &&
            (*finding)->cause.code != SC_BAD_INPUT)
            found = *finding;
    return found;
}

static sc_finding *account_in_toolchains(sc_command *command, const sc_message *seen)
{
    sc_arena *arena = command->arena;
    sc_target target = command->target;
    /* A compiler names the GPU that it does not know. */
    unsigned arch = 0;
    SC_EACH (word, sc_words(arena, seen->quote, " '\""))
        if ((sc_starts(*word, "sm_") || sc_starts(*word, "compute_")) && sc_arch_parse(*word).number)
            arch = sc_arch_parse(*word).number;
    if (arch)
        target.driver.gpus = (sc_gpus){SC_CLONE(arena, sc_gpu, NULL, arch), 1, 1};
    symcheck_report *checked = sc_report_in(arena);
    sc_check_toolchains(checked, &target, sc_packages_in(arena, target.tree, SC_STRINGS(seen->site)), NULL);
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
static sc_finding *real_cause(sc_command *command, const sc_message *seen)
{
    sc_code code = sc_code_named(sc_get_text(seen->row, "code"));
    if (!seen->names.count && !sc_get(seen->row, "subjects") && !sc_get(seen->row, "of_load"))
        return NULL;
    sc_finding *found = is_here(command, seen->file) ? account_in_files(command, seen->file, seen) : NULL;
    if (found || !is_here(command, seen->site))
        return found;
    found = account_in_toolchains(command, seen);
    bool is_of_toolchain = code == SC_TOOLKIT_INCOMPLETE || code == SC_TOOLKIT_MISMATCH;
    return found || is_of_toolchain ? found : account_in_files(command, seen->site, seen);
}

sc_finding *sc_doctors_finding(sc_command *command, const sc_value *row, const char *site)
{
    sc_code code = sc_code_named(sc_get_text(row, "code"));
    bool is_about_package = sc_get(row, "packages") || sc_get(row, "causes"),
         is_of_device = code == SC_NO_KERNEL_IMAGE || code == SC_PTX_TOO_NEW || code == SC_IMAGE_REJECTED ||
                        sc_is_of_driver(code),
         is_known = command->target.prefixes.count || is_here(command, site);
    /* Unless the log names an environment of this machine, the active one tells only of a package that the
     * log names. */
    bool tells_of_device =
        is_of_device && sc_target_has_device(&command->target) && (command->probes || is_known);
    if (!(is_about_package || tells_of_device) || (site && !is_known))
        return NULL;
    SC_EACH (each, problems_in(examine_site(command, site), SYMCHECK_WARNING)) {
        sc_cause cause = (*each)->cause;
        const char *package = sc_fact_of(*each, "package").text;
        bool is_named =
            (package && sc_matches(row, "packages", package)) || sc_matches(row, "causes", cause.id);
        /* The CUDA runtime takes a driver that is absent for one that is too old. */
        bool corrects = code == SC_DRIVER_TOO_OLD && sc_equal(cause.id, sc_cause_no_libcuda.id);
        if (corrects || (is_about_package ? is_named : cause.code == code))
            return *each;
    }
    return NULL;
}

/* Where no rule has a finding on the name, the files may still tell of it. */
static void look_up_name(sc_command *command, sc_finding *told, const sc_message *seen)
{
    sc_arena *arena = command->arena;
    const char *name = seen->names.at[0];
    sc_strings sites = sc_sites(arena, &command->target);
    const char *site = is_here(command, seen->site) ? seen->site : NULL;
    site = !site && sites.count ? sites.at[0] : site;
    sc_code code = told->cause.code;
    bool is_absent = code == SC_DEPENDENCY_NOT_FOUND || code == SC_TOOLKIT_INCOMPLETE;
    if ((is_absent && sc_name_holder(told, &command->target, site, name)) || !is_here(command, seen->file))
        return;
    sc_place place = sc_target_place(arena, &command->target, seen->file);
    const sc_file *file = sc_open(arena, place.tree, place.path);
    if (code == SC_UNRESOLVED_SYMBOL && file->is.dso && !sc_file_holds(arena, file, name))
        sc_add_facts(told, SC_FACTS({"lacking", seen->file}));
    else
        sc_add_facts(told, SC_FACTS({"sound_here", seen->file}));
}

void sc_forget_root(sc_finding *finding)
{
    SC_EACH (fact, finding->facts)
        if (sc_equal(fact->name, "root") || sc_equal(fact->name, "load_path"))
            *fact = (sc_fact){"_in_package", ""};
}

sc_finding *sc_explain_failure(sc_command *command, const sc_messages *seen, const char *site)
{
    sc_arena *arena = command->arena;
    symcheck_report *report = command->report;
    sc_target *target = &command->target;
    sc_finding *told = sc_explain_message(report, target->profiles, seen);
    sc_message first = *sc_main_message(seen);
    if (sc_get(first.row, "is_own") || sc_get(first.row, "of_link"))
        return told;
    first.file =
        first.file ? sc_path_from_windows(arena, target, target->working_directory, first.file) : NULL;
    first.site =
        first.site ? sc_path_from_windows(arena, target, target->working_directory, first.site) : site;
    if (target->prefixes.count && !is_here(command, first.site) && sc_sites(arena, target).count)
        first.site = target->sites.at[0];
    sc_finding *real = real_cause(command, &first);
    /* A package that words a failed load itself does not say which of its files has failed. */
    if (!real && first.frame && (told->cause.code == SC_PACKAGE_DAMAGED || sc_get(first.row, "restates"))) {
        sc_findings problems = sc_problems_of_packages(command, sc_list_of(arena, first.frame), NULL);
        real = problems.count ? problems.at[0] : NULL;
    }
    real = real ? real : sc_doctors_finding(command, first.row, first.site);
    if (real) {
        /* The log shows that the job has used it, whatever a scan would suppose. */
        sc_mark_seen(real, told->effect);
        sc_quote_log(report, real, seen);
        /* The scan's root need not be what this job has imported. */
        sc_forget_root(real);
        *told = *real;
    } else if (first.names.count) {
        look_up_name(command, told, &first);
    }
    return told;
}

/* `pip install --target` makes a site of any name. */
const char *sc_site_holding(sc_command *command, const char *path)
{
    sc_arena *arena = command->arena;
    const char *site = sc_site_above(arena, path);
    for (const char *above = path; !site && *above == '/' && above[1]; above = sc_dirname(arena, above))
        site = sc_expand(arena, command->target.tree, above, "*.dist-info").count ? above : NULL;
    return site;
}

const sc_package *sc_package_holding(sc_command *command, const char *path)
{
    sc_place site = {command->target.tree, sc_site_holding(command, path)};
    return site.path ? sc_package_listing(command->arena, command->target.catalogs, site, path) : NULL;
}

static bool is_about(const sc_finding *finding, const sc_map *names)
{
    const char *package = sc_fact_of(finding, "package").text;
    bool is = !package || sc_map_get(names, package);
    SC_EACH (other, sc_fact_of(finding, "packages").list)
        is = is || sc_map_get(names, *other);
    return is;
}

/* The exception names the very tool, path or value. */
static bool is_named_in(const sc_finding *finding, const char *message)
{
    enum { SHORTEST = 5 };
    SC_EACH (key, SC_STRINGS("value", "path", "directory")) {
        const char *text = sc_fact_of(finding, *key).text;
        if (sc_after(text, "/") && strstr(message, sc_format(finding->arena, "'%s", text)))
            return true;
    }
    return strlen(finding->subject) >= SHORTEST &&
           strstr(message, sc_format(finding->arena, "%s: ", finding->subject));
}

sc_findings sc_problems_of_packages(sc_command *command, sc_strings paths, const char *exception)
{
    sc_arena *arena = command->arena;
    sc_map names = {0};
    const char *site = NULL;
    SC_EACH (path, paths) {
        const sc_package *package = sc_package_holding(command, *path);
        if (package && !sc_map_get(&names, package->name))
            SC_EACH (each, sc_requirement_closure(arena, package, true))
                sc_map_add(arena, &names, (*each)->name, *each);
        site = package ? package->site : site;
    }
    if (!site)
        return (sc_findings){0};
    sc_probe_once(command);
    sc_findings named = {0}, errors = {0};
    SC_EACH (problem, problems_in(examine_site(command, site), SYMCHECK_WARNING)) {
        /* A job for the CPU fails just as well on a machine without a GPU. */
        bool may_matter = sc_fact_of(*problem, "package").text || sc_speaks_of_gpu(exception);
        if (is_about(*problem, &names) && exception && is_named_in(*problem, exception))
            SC_PUSH(arena, named, *problem);
        else if (is_about(*problem, &names) && sc_severity(*problem) == SYMCHECK_ERROR && may_matter)
            SC_PUSH(arena, errors, *problem);
    }
    /* The job has used it, whatever the doctor would suppose. */
    SC_EACH (finding, named)
        sc_mark_seen(*finding, SC_FAILS);
    if (named.count || errors.count || (exception && !sc_is_failed_import(exception)))
        return named.count ? named : errors;
    /* The doctor leaves out the packages that use no GPU. */
    SC_EACH (problem, sc_problems_of_file(command, site, SYMCHECK_ERROR))
        if (sc_fact_of(*problem, "package").text && is_about(*problem, &names))
            SC_PUSH(arena, errors, *problem);
    return errors;
}
