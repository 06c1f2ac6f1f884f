#include "check/diagnose/diagnosers.h"

/* Looking for a cause compares a module with all the others, and tries each fix on all of them. */
enum { MOST_PAIRS_OF_MODULES = 1024 };

/* Grouping makes one finding of those for each pair of files. */
static void report_clashes(symcheck_report *report, sc_clashes clashes, const sc_cause *cause,
                           sc_effect effect)
{
    sc_arena *arena = report->arena;
    SC_EACH (clash, clashes)
        sc_report_add(report, cause, effect, clash->second,
                      SC_FACTS({"first", clash->first}, {"symbols", .list = sc_list_of(arena, clash->name)}))
            ->origin = sc_format(arena, "%s\n%s", clash->first, clash->second);
}

/* The names that were bound without a file to show for it. */
static sc_strings granted(const sc_diagnosis *diagnosis, sc_provider_kind kind)
{
    sc_strings names = {0};
    for (size_t i = 0; i < diagnosis->resolution->modules.count; i++)
        SC_EACH (binding, diagnosis->resolution->outcomes[i].bindings)
            if (binding->provider && binding->kind == kind)
                SC_PUSH(diagnosis->arena, names, binding->name);
    return names;
}

static void report_granted(sc_diagnosis *diagnosis)
{
    const sc_python *python = &diagnosis->setup->python;
    if (python->is_assumed && python->is_extension && !diagnosis->target->host)
        sc_report_add(diagnosis->report, &sc_cause_python_symbols_assumed, SC_HARMLESS,
                      diagnosis->resolution->modules.at[0]->name, NULL)
            ->origin = "";
    sc_strings names = granted(diagnosis, SC_FROM_REGISTRATION);
    if (names.count)
        sc_report_add(diagnosis->report, &sc_cause_registered_at_start_up, SC_HARMLESS,
                      diagnosis->resolution->modules.at[0]->name, SC_FACTS({"symbols", .list = names}));
    names = granted(diagnosis, SC_FROM_STAND_IN);
    if (names.count)
        sc_report_add(diagnosis->report, &sc_cause_host_libraries_assumed, SC_MAY_FAIL, SC_LIBC,
                      SC_FACTS({"machine", diagnosis->loader->abi->name}, {"symbols", .list = names}))
            ->origin = "";
}

static void diagnose_failure(sc_diagnosis *diagnosis, const sc_outcome *outcome)
{
    if (outcome->opening) {
        sc_report_faults(diagnosis, outcome->opening);
        return;
    }
    sc_miss miss = {.subject = outcome->module->name};
    SC_EACH (binding, outcome->bindings)
        if (!binding->provider)
            SC_PUSH(diagnosis->arena, miss.names,
                    {sc_name_of(binding->name, NULL, true), .via = binding->via});
    sc_explain_miss(diagnosis, &miss);
}

/* What failed is still what failed among all the modules. Only the search for its cause leaves them out. */
static void diagnose_failure_alone(sc_diagnosis *diagnosis, size_t index)
{
    sc_resolution *all = diagnosis->resolution;
    sc_fix fix_for_all = diagnosis->path_fix;
    diagnosis->resolution =
        sc_resolve(diagnosis->arena, all->search, (sc_modules){&all->modules.at[index], 1, 1});
    /* A fix must keep the entries of the search path that the others use. */
    diagnosis->resolution->sources = all->sources;
    diagnosis->is_alone = true;
    diagnose_failure(diagnosis, &all->outcomes[index]);
    diagnosis->is_alone = false;
    diagnosis->path_fix = fix_for_all;
    diagnosis->resolution = all;
}

/* What a cache's entry lacks may come with its JIT. Where the user has named an environment, that is the
 * JIT's. */
static bool has_unknown_host(const sc_diagnosis *diagnosis, const sc_module *module)
{
    SC_EACH (host, diagnosis->loader->opened_first)
        if (sc_exists(diagnosis->arena, host->place.tree, host->place.path))
            return false;
    return sc_get(module->cache, "host") && !diagnosis->target->prefixes.count;
}

void sc_diagnose(sc_diagnosis *diagnosis)
{
    sc_resolution *resolution = diagnosis->resolution;
    for (size_t i = 0, failed = 0; i < resolution->modules.count; i++) {
        const sc_outcome *outcome = &resolution->outcomes[i];
        bool has_failed = outcome->opening && outcome->opening->faults.count;
        SC_EACH (binding, outcome->bindings)
            has_failed |= !binding->provider;
        if (has_failed && has_unknown_host(diagnosis, outcome->module))
            sc_report_add(diagnosis->report, &sc_cause_cache_host_unknown, SC_MAY_FAIL, outcome->module->name,
                          SC_FACTS({"cache", sc_get_text(outcome->module->cache, "name")}))
                ->origin = "";
        else if (has_failed && failed++ * resolution->modules.count >= MOST_PAIRS_OF_MODULES)
            diagnose_failure_alone(diagnosis, i);
        else
            diagnose_failure(diagnosis, outcome);
        if (!outcome->opening || sc_is_windows(diagnosis->loader))
            continue;
        sc_check_global_loads(diagnosis, outcome);
        sc_check_opened_by_name(diagnosis, outcome->opening);
    }
    SC_EACH (source, resolution->sources)
        if ((*source)->bound && (*source)->opening && !sc_is_windows(diagnosis->loader))
            sc_check_opened_by_name(diagnosis, (*source)->opening);
    sc_report_search_path(diagnosis);
    report_clashes(diagnosis->report, resolution->duplicates, &sc_cause_two_strong_definitions, SC_FAILS);
    report_clashes(diagnosis->report, resolution->shadowed, &sc_cause_defined_by_two_libraries, SC_MAY_FAIL);
    report_granted(diagnosis);
}
