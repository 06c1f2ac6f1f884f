#include "check/rules/rules.h"

#include "check/target/dsl_releases.h"

/* The runtime in use. Its path is NULL if there is none. */
typedef struct runtime {
    sc_place place;
    sc_dsl_releases releases;
    const sc_path_entry *entry; /* NULL if a DT_NEEDED brought it */
} runtime;

static runtime runtime_in(const sc_diagnosis *diagnosis, const sc_library *provider)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        bool serves = !source->problem && (source->bound || !diagnosis->resolution->modules.count);
        bool is_used = provider ? source->file == provider->file : serves;
        sc_dsl_releases releases = is_used ? sc_dsl_runtime_releases(arena, source->place, source->file) : 0;
        if (releases)
            return (runtime){source->place, releases, source->entry};
    }
    return provider
               ? (runtime){provider->place, sc_dsl_runtime_releases(arena, provider->place, provider->file)}
               : (runtime){0};
}

static const sc_library *provider_for(const sc_outcome *outcome)
{
    sc_name name = sc_name_of("_cudaLibraryLoadData", NULL, true);
    SC_EACH (binding, outcome->bindings)
        if (sc_equal(binding->name, name.text))
            return binding->library;
    return outcome->opening ? sc_first_defining(outcome->opening->scope, &name) : NULL;
}

/* The one that would load the module: in the user's environment, and not the one that a runtime was taken
 * from. */
static const sc_package *installed_dsl(const sc_diagnosis *diagnosis, const runtime *used)
{
    sc_arena *arena = diagnosis->arena;
    const char *site =
        used->entry && used->entry->is_discovered ? sc_site_above(arena, used->place.path) : NULL;
    sc_strings sites = site ? sc_list_of(arena, site) : sc_sites(arena, diagnosis->target);
    return sc_package_named(sc_packages_in(arena, diagnosis->target->tree, sites), SC_DSL_PACKAGE);
}

static sc_finding *report_pair(sc_diagnosis *diagnosis, const sc_cause *cause, bool is_sure,
                               const char *subject, const sc_dsl_export *export, const runtime *used)
{
    sc_arena *arena = diagnosis->arena;
    sc_dsl_releases fitting =
        export->runtimes.all &
        (used->entry && used->entry->variable ? export->loaders.all : ~(sc_dsl_releases)0);
    sc_finding *finding = sc_report_add(
        diagnosis->report, cause, is_sure ? SC_FAILS : SC_MAY_FAIL, subject,
        SC_FACTS({"module_release", sc_dsl_releases_text(arena, export->made_by)},
                 {"library", used->place.path}, {"release", sc_dsl_releases_text(arena, used->releases)},
                 {"export", export->is_ffi ? "TVM FFI" : "plain"},
                 {"requirement", sc_dsl_requirement(arena, fitting)}, {"_in_doubt", is_sure ? NULL : ""},
                 {"_is_installed", used->entry && used->entry->is_discovered ? "" : NULL}));
    finding->origin = sc_format(arena, "%s %s", used->place.path, sc_fact_of(finding, "module_release").text);
    return finding;
}

/* An export for TVM FFI that is linked with its runtime is an ordinary library, which any loader takes. */
static bool goes_through_load_module(const sc_diagnosis *diagnosis, const sc_module *module,
                                     const sc_dsl_export *export, const runtime *used)
{
    const sc_executor *executor = &diagnosis->setup->executor;
    return used->entry && used->entry->files_only && !executor->is_symcheck_load && !executor->is_foreign &&
           !(export->is_ffi && module->file->is.dso);
}

static void check_module(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    const sc_module *module = outcome->module;
    /* The libraries of an environment are many, and few have anything in their search path. */
    if (!module->stands_alone && !diagnosis->resolution->sources.count)
        return;
    sc_dsl_export export = sc_dsl_export_in(diagnosis->arena, module);
    runtime used = export.is_export ? runtime_in(diagnosis, provider_for(outcome)) : (runtime){0};
    if (!used.releases)
        return;
    if (!export.made_by) {
        report_pair(diagnosis, &sc_cause_export_of_unknown_release, false, module->name, &export, &used);
        return;
    }
    /* Files of one release fit each other, and nothing shows that these are not. */
    if ((export.runtimes.all & used.releases) != used.releases &&
        !(export.made_by & used.releases && export.runtimes.some & used.releases)) {
        report_pair(diagnosis, &sc_cause_runtime_does_not_fit, !(export.runtimes.some & used.releases),
                    module->name, &export, &used);
        return;
    }
    const sc_package *dsl =
        goes_through_load_module(diagnosis, module, &export, &used) ? installed_dsl(diagnosis, &used) : NULL;
    sc_dsl_releases loader = dsl ? sc_dsl_release_named(dsl->version) : 0;
    if (loader && !(export.loaders.all & loader) && !(export.made_by & loader))
        sc_add_facts(report_pair(diagnosis, &sc_cause_loader_of_other_release,
                                 !(export.loaders.some & loader), module->name, &export, &used),
                     SC_FACTS({"loader_release", dsl->version}));
}

static void check_installed(sc_diagnosis *diagnosis)
{
    runtime used = runtime_in(diagnosis, NULL);
    const sc_package *dsl = used.releases && used.entry->variable ? installed_dsl(diagnosis, &used) : NULL;
    sc_dsl_releases release = dsl ? sc_dsl_release_named(dsl->version) : 0;
    sc_strings failing = {0};
    for (int is_ffi = 0; release && !(release & used.releases) && is_ffi < 2; is_ffi++) {
        sc_dsl_export export = sc_dsl_export_of(release, is_ffi);
        if (export.made_by && !(export.runtimes.some & used.releases))
            SC_PUSH(diagnosis->arena, failing, is_ffi ? "TVM FFI" : "plain");
    }
    if (failing.count)
        sc_report_add(
            diagnosis->report, &sc_cause_runtime_does_not_fit_jit, SC_FAILS, used.place.path,
            SC_FACTS({"module_release", dsl->version},
                     {"release", sc_dsl_releases_text(diagnosis->arena, used.releases)},
                     {"exports", .list = failing},
                     {"variable", used.entry->is_discovered ? NULL : used.entry->variable},
                     {"requirement", sc_format(diagnosis->arena, "%s==%s", dsl->name, dsl->version)}));
}

void sc_check_release_pairs(sc_diagnosis *diagnosis)
{
    const sc_resolution *resolution = diagnosis->resolution;
    /* The pairs were measured on Linux. */
    if (sc_is_windows(&resolution->search->loader))
        return;
    if (!resolution->modules.count)
        check_installed(diagnosis);
    /* Where a name is missing, its finding has named the releases. */
    for (size_t i = 0; !resolution->failures.count && i < resolution->modules.count; i++)
        check_module(diagnosis, &resolution->outcomes[i]);
}
