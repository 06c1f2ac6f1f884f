#include "check/diagnose/diagnosis.h"

#include "check/diagnose/diagnosers.h"

sc_diagnosis sc_diagnosis_of(symcheck_report *report, sc_setup *setup, sc_resolution *resolution)
{
    return (sc_diagnosis){report,        report->arena, setup,
                          setup->target, resolution,    .nearby = SC_NEW(report->arena, sc_nearby)};
}

bool sc_is_news(sc_diagnosis *diagnosis, const char *what, const char *about)
{
    return sc_map_add(diagnosis->arena, &diagnosis->told, sc_format(diagnosis->arena, "%s\n%s", what, about),
                      diagnosis);
}

void sc_set_fix(sc_finding *finding, sc_fix fix)
{
    if (!fix.text)
        return;
    finding->cause.fix = fix.text;
    finding->checked = fix.checked;
    sc_add_facts(finding, SC_FACTS({"fix_variable", fix.variable}, {"fix_paths", .list = fix.paths}));
}

const char *sc_name_of_library(const sc_diagnosis *diagnosis, const sc_library *library)
{
    if (!library->parent)
        SC_EACH (module, diagnosis->resolution->modules)
            if ((*module)->file == library->file)
                return (*module)->name;
    return sc_tidy_path(diagnosis->arena, library->place);
}

void sc_describe_load(const sc_diagnosis *diagnosis, sc_finding *finding, const sc_library *needer,
                      bool at_call)
{
    const char *when = diagnosis->setup->python.is_extension ? "at import" : "at load";
    /* ctypes and most plugin hosts bind at once. */
    const char *later = diagnosis->resolution->search->loader.lazy
                            ? "at the first call"
                            : "at the first call, or at load with RTLD_NOW";
    sc_add_facts(finding, SC_FACTS({"fails", at_call ? later : when}));
    if (needer->parent)
        sc_add_facts(finding,
                     SC_FACTS({"chain", .list = sc_chain(diagnosis->arena, needer)}, {"_is_indirect", ""}));
    /* Of the files that one library breaks, that library is the one to show. */
    finding->rank += !needer->parent;
}

sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_cause *cause,
                     const sc_fact *facts)
{
    sc_arena *arena = diagnosis->arena;
    sc_map claimed = {0};
    SC_EACH (name, names)
        sc_map_add(arena, &claimed, *name, name);
    sc_strings symbols = {0}, members = {0};
    size_t kept = 0;
    bool at_call = true;
    SC_EACH (missing, miss->names) {
        const sc_name *name = &missing->name;
        if (!sc_map_get(&claimed, name->text)) {
            miss->names.at[kept++] = *missing;
            continue;
        }
        SC_PUSH(arena, symbols,
                name->version ? sc_format(arena, "%s@%s", name->text, name->version) : name->text);
        at_call &= missing->at_call;
        if (missing->via)
            sc_add_once(arena, &members, missing->via);
    }
    miss->names.count = kept;
    sc_sort(symbols);

    bool survives = at_call && diagnosis->resolution->search->loader.lazy;
    sc_finding *finding =
        sc_report_add(diagnosis->report, cause, survives ? SC_MAY_FAIL : SC_FAILS, miss->subject,
                      SC_FACTS({"symbols", .list = symbols}, {"needed_by", .list = members}));
    sc_add_facts(finding, facts);
    finding->origin = sc_join(arena, symbols, " ");
    if (diagnosis->setup->executor.hides_its_symbols && !sc_equal(cause->id, "jit-symbols-unseen"))
        sc_add_facts(finding, SC_FACTS({"_jit_unseen", ""}));
    if (miss->needer)
        sc_describe_load(diagnosis, finding, miss->needer, at_call);
    /* A package's user did not choose the search, and is better served by the cause alone. */
    if (!diagnosis->searched_shown && !diagnosis->setup->python.site.tree)
        finding->searched = sc_places_searched(diagnosis->resolution);
    diagnosis->searched_shown = true;
    return finding;
}

sc_strings sc_strong_needs(sc_arena *arena, const sc_dso *dso)
{
    sc_strings needs = {0};
    for (size_t i = 1; i < dso->needs_end; i++) {
        sc_symbol symbol = sc_symbol_at(&dso->symbols, i);
        if (symbol.section == SHN_UNDEF && symbol.bind != STB_WEAK)
            SC_PUSH(arena, needs, symbol.name);
    }
    return needs;
}

sc_strings sc_missing_names(sc_arena *arena, const sc_miss *miss)
{
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        SC_PUSH(arena, names, missing->name.text);
    return names;
}

sc_strings sc_defined_in(sc_arena *arena, const sc_miss *miss, const sc_file *file)
{
    sc_archive archive = {0};
    if (file->is.kind == SC_ARCHIVE)
        (void)sc_archive_read(arena, sc_bytes_of(arena, file), &archive);
    sc_strings defined = {0};
    SC_EACH (missing, miss->names)
        if (file->is.dso ? sc_dso_defines(file->is.dso, &missing->name)
                         : sc_map_get(&archive.index, missing->name.text) != NULL)
            SC_PUSH(arena, defined, missing->name.text);
    return defined;
}
