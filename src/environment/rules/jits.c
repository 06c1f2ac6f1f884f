#include "environment/rules/jits.h"

#include "check/diagnose/fixes.h"
#include "check/packages/installer.h"
#include "check/rules/driver_state.h"
#include "check/rules/floors.h"
#include "check/rules/known_issues.h"
#include "check/rules/pipeline.h"
#include "check/rules/rules.h"
#include "check/target/runtimes.h"
#include "environment/rules/rules.h"

typedef struct examination {
    symcheck_report *report;
    sc_arena *arena;
    sc_target *target;
    sc_packages installed;
    sc_diagnosis diagnosis;
    const char *flavour; /* of the runtime that would be loaded; may be NULL */
} examination;

static void describe_runtime(examination *exam, const sc_runtime *runtime, sc_value *runtimes,
                             sc_strings *flavours)
{
    sc_arena *arena = exam->arena;
    sc_choice choice = sc_find_runtime(arena, exam->target, runtime, sc_sites(arena, exam->target));
    sc_place chosen = {exam->target->tree, choice.paths.count ? choice.paths.at[0] : NULL};
    const sc_path_entry *other = NULL;
    SC_EACH (at, exam->diagnosis.resolution->sources) {
        const sc_source *source = *at;
        if (source->entry->is_discovered && sc_is_file_of(runtime, source->place.path))
            break;
        bool overrides =
            runtime->from == SC_BY_DISCOVERY &&
            (source->entry->variable ? sc_equal(source->entry->origin, runtime->profile->variable)
                                     : chosen.path != NULL);
        if (overrides && !source->problem && sc_is_file_of(runtime, source->place.path)) {
            chosen = source->place;
            choice.why = sc_format(arena, "it is named in %s", source->entry->origin);
            other = NULL;
            break;
        }
        other = overrides && source->entry->variable ? source->entry : other;
    }
    if (other && chosen.path) {
        sc_finding *finding =
            sc_report_add(exam->report, &sc_cause_variable_omits_runtime, SC_FAILS, other->origin,
                          SC_FACTS({"runtime", runtime->name}, {"jit", runtime->profile->title}));
        sc_set_fix(finding, sc_fix_search_path(&exam->diagnosis, (sc_places){&chosen, 1, 1}, other->variable,
                                               0, (sc_strings){0}));
        choice.why = sc_format(arena, "installed, but not loaded: %s names other files", other->origin);
    }
    if (!chosen.path || runtime->from == SC_BY_LIST)
        return;
    sc_value *row = sc_set_new(runtimes, runtime->name, SC_OBJECT);
    sc_set_text(row, "path", chosen.path);
    sc_set_text(row, "why", choice.why);
    exam->flavour = exam->flavour ? exam->flavour : sc_flavour_name(arena, exam->target, chosen);
    SC_EACH (path, choice.paths) {
        const char *flavour =
            sc_equal(*path, chosen.path)
                ? exam->flavour
                : sc_flavour_name(arena, exam->target, (sc_place){exam->target->tree, *path});
        if (flavour && runtime->from == SC_BY_DISCOVERY)
            sc_add_once(arena, flavours, flavour);
    }
}

static void check_profile(examination *exam, const sc_profile *profile, sc_packages *checked,
                          sc_value *listed, sc_value *compilers)
{
    sc_packages own = {0};
    SC_EACH (package, exam->installed) {
        bool is_own = sc_glob_any(profile->packages, package->name);
        if (is_own)
            SC_PUSH(exam->arena, own, *package);
        if ((!is_own && !sc_glob_any(profile->related, package->name)) || sc_get(listed, package->name))
            continue;
        sc_set_text(listed, package->name, package->version);
        if (is_own)
            SC_PUSH(exam->arena, *checked, *package);
    }
    sc_check_versions(exam->report, profile, own);
    const sc_package *compiler =
        profile->packages.count ? sc_package_named(own, profile->packages.at[0]) : NULL;
    bool hosted = profile->runtimes.count && profile->runtimes.at[0].from == SC_BY_HOST;
    if (compiler && !hosted)
        sc_set_text(compilers, profile->title, compiler->version);

    SC_EACH (row, profile->driver_libraries)
        if (sc_package_for(exam->arena, exam->installed, row->value) &&
            exam->target->driver.cuda >= sc_cuda_parse(sc_get_text(row->value, "cuda")))
            sc_check_driver_library(&exam->diagnosis, sc_get_text(row->value, "library"), SC_MAY_FAIL,
                                    profile->title);
}

/* The package is there, and the library that it exists to bring is not. */
static void check_runtimes_exist(const examination *exam, const sc_value *runtimes)
{
    SC_EACH (profile, exam->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            const sc_package *package = (*profile)->packages.count
                                            ? sc_package_named(exam->installed, (*profile)->packages.at[0])
                                            : NULL;
            const char *first = runtime->since.count ? runtime->since.at[runtime->since.count - 1].key : "0";
            if (!package || runtime->from == SC_BY_LIST || sc_get(runtimes, runtime->name) ||
                sc_version_compare(package->version, first) < 0)
                continue;
            sc_report_add(exam->report, &sc_cause_package_without_runtime, SC_FAILS, package->name,
                          SC_FACTS(SC_PACKAGE_FACTS(package), {"runtime", runtime->name},
                                   {"requirement", sc_pinned(exam->arena, package, package->version)},
                                   {"command", sc_restore_command(exam->arena, package)}));
        }
}

sc_jits sc_check_jits(symcheck_report *report, const sc_model *model, const sc_selected_environment *selected,
                      bool lists_tools)
{
    sc_arena *arena = report->arena;
    sc_jits jits = {sc_value_new(arena, SC_OBJECT), sc_value_new(arena, SC_OBJECT),
                    sc_value_new(arena, SC_OBJECT)};
    sc_target *target = sc_copy(arena, model->target, sizeof *target);
    sc_tree *tree = selected->is->site.tree;
    sc_packages installed = sc_packages_in(arena, tree, selected->sites);
    sc_check_package_floors(report, target, installed);
    /* A snapshot does not record the tools of an environment that it never saw. */
    if (tree != target->tree || !selected->sites.count)
        return jits;
    target->sites = (sc_strings){0};
    target->machine = selected->is->is_windows ? SC_WINDOWS_X86_64 : target->machine;
    SC_EACH (site, selected->is->sites)
        SC_PUSH(arena, target->sites, site->path);

    sc_job machine = sc_job_on(model->command, target, (sc_modules){0});
    machine.setup.executor.is_foreign = machine.setup.only_looks = true;
    sc_resolve_job(arena, &machine);
    examination exam = {report, arena, target, installed,
                        sc_diagnosis_of(report, &machine.setup, machine.resolution)};
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            describe_runtime(&exam, runtime, jits.runtimes, &jits.flavours);
    SC_EACH (profile, target->profiles)
        check_profile(&exam, *profile, &jits.own, jits.packages, jits.compilers);
    sc_check_release_pairs(&exam.diagnosis);
    sc_check_known_issues(report, target, installed, exam.flavour);
    check_runtimes_exist(&exam, jits.runtimes);
    if (!selected->is->is_windows)
        sc_check_toolchains(report, target, installed, lists_tools ? jits.compilers : NULL);
    SC_EACH (profile, target->profiles)
        if (selected->is->is_windows && (*profile)->toolchain.count > 1 &&
            sc_get(jits.compilers, (*profile)->title))
            sc_report_add(report, &sc_cause_toolchain_not_checked_on_windows, SC_HARMLESS, (*profile)->title,
                          NULL);
    jits.flavour = exam.flavour;
    return jits;
}
