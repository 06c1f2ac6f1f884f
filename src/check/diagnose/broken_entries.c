#include "check/diagnose/diagnosers.h"

static const sc_cause *cause_for(const sc_source *source, bool has_slip)
{
    switch (source->file->is.kind) {
    case SC_MISSING:
        if (has_slip)
            return &sc_cause_slip_in_entry;
        return source->entry->files_only ? &sc_cause_required_entry_missing : &sc_cause_entry_missing;
    case SC_DANGLING:
        return &sc_cause_entry_missing;
    case SC_UNRECORDED:
        return &sc_cause_entry_not_in_snapshot;
    case SC_TOO_LARGE:
        return &sc_cause_entry_too_large;
    case SC_DIRECTORY:
        return &sc_cause_directory_in_list_of_files;
    default:
        return &sc_cause_entry_not_a_library;
    }
}

static void report_broken(sc_diagnosis *diagnosis, const sc_source *source, bool is_stub)
{
    const sc_path_entry *entry = source->entry;
    const char *path = *source->place.path ? source->place.path : "an empty entry";
    const char *slipped =
        sc_repair_entry(diagnosis->arena, entry->typed, sc_target_variable(diagnosis->target, "HOME")).slip;
    sc_finding *finding = sc_report_add(
        diagnosis->report, is_stub ? &sc_cause_entry_is_stub : cause_for(source, slipped), SC_FAILS, path,
        SC_FACTS({"origin", entry->origin}, {"problem", is_stub ? "is a stub" : source->problem},
                 {"typed", entry->typed}, {"slip", slipped}, {"remedy", sc_remedy(&source->file->is)}));
    finding->origin = path;
    sc_fix fix = source->in_directory ? (sc_fix){0} : sc_fix_entries(diagnosis);
    sc_set_fix(finding, fix);
    if (is_stub && !fix.text)
        sc_offer_known_library(diagnosis, sc_basename(path), finding);
}

/* A broken file in a directory matters only if it may be what the modules lack. */
static bool may_be_wanted(sc_resolution *resolution, sc_source *source)
{
    SC_EACH (text, sc_map_keys(resolution->arena, &resolution->failures)) {
        sc_name name = sc_name_of(*text, NULL, true);
        if (sc_source_has(resolution, source, &name))
            return true;
    }
    /* A linker script beside its library is normal. */
    if (source->file->is.kind == SC_LINKER_SCRIPT &&
        sc_is_default_directory(resolution->search->loader.abi,
                                sc_dirname(resolution->arena, source->place.path)))
        return false;
    return resolution->failures.count && !source->file->is.dso && source->file->is.kind != SC_ARCHIVE;
}

/* Whatever mends a library of the search path also mends the modules that lack its names. */
static void report_opening(sc_diagnosis *diagnosis, const sc_source *source)
{
    sc_findings earlier = diagnosis->report->findings;
    sc_report_faults(diagnosis, source->opening);
    if (earlier.count == diagnosis->report->findings.count)
        return;
    const sc_finding *root = diagnosis->report->findings.at[earlier.count];
    sc_fix fix = {root->cause.fix, root->checked, sc_fact_of(root, "fix_variable").text,
                  sc_fact_of(root, "fix_paths").list};
    SC_EACH (finding, earlier)
        if ((fix.variable || fix.paths.count) && sc_fact_of(*finding, "lacking").text &&
            sc_equal(sc_fact_of(*finding, "library").text, source->place.path))
            sc_set_fix(*finding, fix);
}

void sc_report_search_path(sc_diagnosis *diagnosis)
{
    sc_resolution *resolution = diagnosis->resolution;
    SC_EACH (at, resolution->sources) {
        sc_source *source = *at;
        const sc_path_entry *entry = source->entry;
        bool failed = source->problem || (source->opening && !source->opening->usable);
        if (source->in_directory && !(failed ? may_be_wanted(resolution, source) : source->opening != NULL))
            continue;
        bool is_stub = sc_is_stub(resolution->search, source->place.path, source->file);
        if (is_stub || source->problem)
            report_broken(diagnosis, source, is_stub);
        else if (sc_contains(diagnosis->search->stand_in_stubs, source->place.path))
            sc_report_add(diagnosis->report, &sc_cause_checked_against_stub, SC_HARMLESS, source->place.path,
                          SC_FACTS({"machine", diagnosis->loader->abi->name}));
        else if (entry->files_only && entry->typed[0] != '/')
            sc_report_add(diagnosis->report, &sc_cause_relative_entry, SC_HARMLESS, entry->origin,
                          SC_FACTS({"typed", entry->typed}, {"library", entry->place.path}));
        if (source->opening)
            report_opening(diagnosis, source);
    }
}

void sc_report_mistyped(symcheck_report *report, const sc_target *target)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (variable, target->environment)
            if (sc_is_mistyped(report->arena, *profile, variable->name) &&
                !sc_is_jit_variable(target, variable->name) &&
                !sc_contains(target->search_variables, variable->name))
                sc_report_add(report, &sc_cause_variable_name_mistyped, SC_MAY_FAIL, variable->name,
                              SC_FACTS({"jit", (*profile)->title}, {"variable", (*profile)->variable}));
}
