#include "environment/rules/rules.h"

#include "check/diagnose/diagnosers.h"
#include "check/packages/installer.h"

typedef struct jit_check {
    symcheck_report *report;
    sc_arena *arena;
    sc_target *target;
    sc_packages installed;
    sc_diagnosis diagnosis;
} jit_check;

static void describe_runtime(jit_check *job, const sc_runtime *runtime, sc_jits *jits)
{
    sc_arena *arena = job->arena;
    sc_choice choice = sc_find_runtime(arena, job->target, runtime, sc_sites(arena, job->target));
    sc_place chosen = {job->target->tree, choice.paths.count ? choice.paths.at[0] : NULL};
    /* An entry of the JIT's variable, while none of them is the runtime. */
    const sc_path_entry *other = NULL;
    SC_EACH (at, job->diagnosis.resolution->sources) {
        const sc_path_entry *entry = (*at)->entry;
        bool overrides =
            entry->variable ? sc_equal(entry->origin, runtime->profile->variable) : chosen.path != NULL;
        bool is_runtime = !(*at)->problem && sc_is_file_of(runtime, (*at)->place.path);
        if (runtime->from != SC_BY_DISCOVERY || (is_runtime && entry->is_discovered))
            break;
        if (overrides && is_runtime) {
            chosen = (*at)->place;
            choice.why = sc_format(arena, "it is named in %s", entry->origin);
            other = NULL;
            break;
        }
        other = overrides && entry->variable ? entry : other;
    }
    if (!chosen.path || runtime->from == SC_BY_LIST)
        return;
    if (other) {
        sc_finding *finding =
            sc_report_add(job->report, &sc_cause_variable_omits_runtime, SC_FAILS, other->origin,
                          SC_FACTS({"runtime", runtime->name}, {"jit", runtime->profile->title}));
        sc_set_fix(finding, sc_fix_search_path(&job->diagnosis, (sc_places){&chosen, 1, 1}, other->variable,
                                               0, (sc_strings){0}));
        choice.why = sc_format(arena, "installed, but not loaded: %s names other files", other->origin);
    }
    sc_value *row = sc_set_new(jits->runtimes, runtime->name, SC_OBJECT);
    sc_set_text(row, "path", chosen.path);
    sc_set_text(row, "why", choice.why);
    jits->flavour = jits->flavour ? jits->flavour : sc_flavour_name(arena, job->target, chosen);
    SC_EACH (path, choice.paths) {
        const char *flavour = sc_flavour_name(arena, job->target, (sc_place){job->target->tree, *path});
        if (flavour && runtime->from == SC_BY_DISCOVERY)
            sc_add_once(arena, &jits->flavours, flavour);
    }
}

/* The package is there, and the library that it exists to bring is not. */
static void check_runtimes_exist(const jit_check *job, const sc_profile *profile, const sc_package *package,
                                 const sc_value *found)
{
    SC_EACH (runtime, profile->runtimes) {
        const char *first = runtime->since.count ? runtime->since.at[runtime->since.count - 1].key : "0";
        if (runtime->from != SC_BY_LIST && !sc_get(found, runtime->name) &&
            sc_version_compare(package->version, first) >= 0)
            sc_report_add(job->report, &sc_cause_package_without_runtime, SC_FAILS, package->name,
                          SC_FACTS(SC_PACKAGE_FACTS(package), {"runtime", runtime->name},
                                   {"requirement", sc_pinned(job->arena, package, package->version)},
                                   {"command", sc_restore_command(job->arena, package)}));
    }
}

static void check_versions(symcheck_report *report, const sc_profile *profile, sc_packages own)
{
    sc_arena *arena = report->arena;
    sc_strings installed = {0}, pins = {0};
    bool differ = false;
    SC_EACH (package, own) {
        const sc_package *model = profile->one_release ? own.at : sc_package_named(own, package->name);
        differ |= !sc_equal(package->version, model->version);
        SC_PUSH(arena, installed, sc_format(arena, "%s %s", package->name, package->version));
        sc_add_once(arena, &pins, sc_pinned(arena, package, model->version));
    }
    if (differ)
        sc_report_add(report, &sc_cause_parts_at_different_versions, SC_FAILS, own.at[0].name,
                      SC_FACTS({"jit", profile->title}, {"installed", .list = installed},
                               {"_install", .list = pins},
                               {"command", sc_reinstall_command(arena, own.at, pins)}));
}

static void check_profile(jit_check *job, const sc_profile *profile, sc_jits *jits)
{
    SC_EACH (runtime, profile->runtimes)
        describe_runtime(job, runtime, jits);
    sc_packages own = {0};
    SC_EACH (package, job->installed) {
        bool is_own = sc_glob_any(profile->packages, package->name);
        if (is_own)
            SC_PUSH(job->arena, own, *package);
        if ((!is_own && !sc_glob_any(profile->related, package->name)) ||
            sc_get(jits->packages, package->name))
            continue;
        sc_set_text(jits->packages, package->name, package->version);
        if (is_own)
            SC_PUSH(job->arena, jits->own, *package);
    }
    check_versions(job->report, profile, own);
    const sc_package *compiler = own.count ? sc_package_named(own, profile->packages.at[0]) : NULL;
    if (compiler)
        check_runtimes_exist(job, profile, compiler, jits->runtimes);
    if (compiler && !(profile->runtimes.count && profile->runtimes.at[0].from == SC_BY_HOST))
        sc_set_text(jits->compilers, profile->title, compiler->version);
    if (compiler && profile->toolchain.count > 1 && job->target->machine & SC_WINDOWS)
        sc_report_add(job->report, &sc_cause_toolchain_not_checked_on_windows, SC_HARMLESS, profile->title,
                      NULL);
    SC_EACH (row, profile->driver_libraries)
        if (sc_package_for(job->arena, job->installed, row->value) &&
            job->target->driver.cuda >= sc_cuda_parse(sc_get_text(row->value, "cuda")))
            sc_check_driver_library(&job->diagnosis, sc_get_text(row->value, "library"), SC_MAY_FAIL,
                                    profile->title);
}

void sc_check_jits(symcheck_report *report, const sc_model *model, const sc_selected_environment *selected)
{
    sc_arena *arena = report->arena;
    sc_jits *jits = selected->jits;
    *jits = (sc_jits){sc_value_new(arena, SC_OBJECT), sc_value_new(arena, SC_OBJECT),
                      sc_value_new(arena, SC_OBJECT)};
    sc_target *target = sc_copy(arena, model->target, sizeof *target);
    sc_tree *tree = selected->is->site.tree;
    sc_packages installed = sc_packages_in(arena, tree, selected->sites);
    sc_check_package_floors(report, target, installed);
    /* A snapshot does not record the tools of an environment that it never saw. */
    if (tree != target->tree || !selected->sites.count)
        return;
    target->sites = (sc_strings){0};
    target->machine = selected->is->is_windows ? SC_WINDOWS_X86_64 : target->machine;
    SC_EACH (site, selected->is->sites)
        SC_PUSH(arena, target->sites, site->path);

    sc_job machine = sc_job_on(model->command, target, (sc_modules){0});
    machine.setup.executor.is_foreign = machine.setup.only_looks = true;
    sc_resolve_job(arena, &machine);
    jit_check job = {report, arena, target, installed,
                     sc_diagnosis_of(report, &machine.setup, machine.resolution)};
    SC_EACH (profile, target->profiles)
        check_profile(&job, *profile, jits);
    sc_check_release_pairs(&job.diagnosis);
    sc_check_known_issues(report, target, installed, jits->flavour);
    /* Telling a tool's release reads its whole file, so only the doctor lists them. */
    if (!selected->is->is_windows)
        sc_check_toolchains(report, target, installed,
                            model->selection->gpu_sites.count ? jits->compilers : NULL);
}
