#include "check/diagnose/diagnosers.h"

sc_diagnosis sc_diagnosis_of(symcheck_report *report, sc_setup *setup, sc_resolution *resolution)
{
    const sc_loader *loader = resolution ? resolution->process->loader : NULL;
    return (sc_diagnosis){report, report->arena, setup, setup->target, resolution, &setup->search, loader};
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

void sc_set_cause(sc_finding *finding, const sc_cause *cause, const sc_fact *facts)
{
    finding->cause = *cause;
    sc_add_facts(finding, facts);
}

sc_libraries sc_both(sc_arena *arena, sc_libraries first, sc_libraries second)
{
    sc_libraries both = {0};
    SC_EACH (library, first)
        if (*library)
            SC_PUSH(arena, both, *library);
    SC_APPEND(arena, both, second);
    return both;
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
    if (at_call)
        when = diagnosis->loader->lazy ? "at the first call" : "at the first call, or at load with RTLD_NOW";
    sc_add_facts(finding, SC_FACTS({"fails", when}));
    if (needer->parent)
        sc_add_facts(finding,
                     SC_FACTS({"chain", .list = sc_chain(diagnosis->arena, needer)}, {"_is_indirect", ""}));
    /* Of the files that one library breaks, that library is the one to show. */
    finding->rank += !needer->parent;
}

sc_finding *sc_claim(sc_diagnosis *diagnosis, sc_miss *miss, sc_strings names, const sc_cause *cause,
                     const sc_fact *facts)
{
    if (!names.count)
        return NULL;
    sc_arena *arena = diagnosis->arena;
    sc_map claimed = {0};
    SC_EACH (name, names)
        sc_map_add(arena, &claimed, *name, name);
    sc_strings symbols = {0}, members = {0};
    __typeof__(miss->names) rest = {0};
    bool at_call = true;
    SC_EACH (missing, miss->names) {
        const sc_name *name = &missing->name;
        if (!sc_map_get(&claimed, name->text)) {
            SC_PUSH(arena, rest, *missing);
            continue;
        }
        SC_PUSH(arena, symbols,
                name->version ? sc_format(arena, "%s@%s", name->text, name->version) : name->text);
        at_call &= missing->at_call;
        if (missing->via)
            sc_add_once(arena, &members, missing->via);
    }
    if (!symbols.count)
        return NULL;
    sc_sort(symbols);

    sc_effect effect = at_call && diagnosis->loader->lazy ? SC_MAY_FAIL : SC_FAILS;
    sc_finding *finding =
        sc_report_add(diagnosis->report, cause, effect, miss->subject,
                      SC_FACTS({"symbols", .list = symbols}, {"needed_by", .list = members}));
    /* Only now, so that no name is lost if memory runs out. */
    miss->names = rest;
    sc_add_facts(finding, facts);
    finding->origin = sc_join(arena, symbols, " ");
    if (diagnosis->setup->executor.hides_its_symbols && cause != &sc_cause_jit_symbols_unseen)
        sc_add_facts(finding, SC_FACTS({"_jit_unseen", ""}));
    if (miss->needer)
        sc_describe_load(diagnosis, finding, miss->needer, at_call);
    /* A package's user did not choose the search, and is better served by the cause alone. */
    if (!diagnosis->setup->python.site.tree && sc_is_news(diagnosis, "searched", "places"))
        finding->searched = sc_places_searched(diagnosis->resolution);
    return finding;
}

/* A weak definition counts half: a sanitizer's library has such stand-ins for the functions of others. */
static size_t fit_of(sc_arena *arena, const sc_miss *miss, const sc_file *file)
{
    size_t fit = 2 * sc_defined_in(arena, miss, file).count;
    SC_EACH (missing, miss->names)
        fit -= fit && file->is.dso && sc_dso_definition(file->is.dso, &missing->name).bind == STB_WEAK;
    return fit;
}

/* The file that has the most names comes first. */
void sc_claim_for_files(sc_diagnosis *diagnosis, sc_miss *miss, sc_places files, const sc_cause *cause,
                        const sc_fact *facts)
{
    sc_arena *arena = diagnosis->arena;
    bool *is_out = sc_alloc(arena, files.count, sizeof *is_out);
    while (miss->names.count) {
        sc_place *best = NULL;
        size_t most = 0;
        SC_EACH (file, files) {
            size_t fit =
                is_out[file - files.at] ? 0 : fit_of(arena, miss, sc_open(arena, file->tree, file->path));
            is_out[file - files.at] = !fit;
            best = fit > most ? file : best;
            most = fit > most ? fit : most;
        }
        if (!best)
            return;
        is_out[best - files.at] = true;
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, best->tree, best->path));
        sc_fix fix = sc_fix_search_path(diagnosis, (sc_places){best, 1, 1}, NULL, SC_KEEP_IDLE, names);
        if (!fix.text)
            continue;
        sc_finding *finding = sc_claim(diagnosis, miss, names, cause, SC_FACTS({"library", best->path}));
        sc_add_facts(finding, facts);
        sc_set_fix(finding, fix);
    }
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

sc_strings sc_missing_like(sc_arena *arena, const sc_miss *miss, sc_strings patterns)
{
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_glob_any(patterns, missing->name.text))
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
