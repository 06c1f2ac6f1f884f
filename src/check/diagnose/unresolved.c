#include "check/diagnose/diagnosers.h"

static void claim_unopenable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        if (!source->opening || source->opening->usable || source->opening == miss->opening)
            continue;
        sc_strings names = sc_defined_in(arena, miss, source->file);
        if (!names.count)
            continue;
        const sc_fault *fault = source->opening->faults.at;
        sc_finding *finding = sc_claim(diagnosis, miss, names, &sc_cause_provider_cannot_be_opened,
                                       SC_FACTS({"library", source->place.path},
                                                {"_provider_chain", .list = sc_chain(arena, fault->needer)},
                                                {"lacking", sc_fault_name(fault)}));
        SC_PUSH(arena, diagnosis->followers, {finding, source->opening});
    }
}

/* Names of Python's C API, where an interpreter was read and lacks them. */
static void claim_python(sc_diagnosis *diagnosis, sc_miss *miss)
{
    const sc_library *interpreter = diagnosis->resolution->search->loader.program;
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (interpreter && !diagnosis->setup->host.path &&
            (sc_glob("Py[A-Z_]*", missing->name.text) || sc_glob("_Py[A-Z_]*", missing->name.text)))
            SC_PUSH(diagnosis->arena, names, missing->name.text);
    if (names.count)
        sc_claim(diagnosis, miss, names, &sc_cause_built_for_other_python,
                 SC_FACTS({"interpreter", interpreter->place.path}))
            ->fault = SC_FOR_OTHER_PYTHON;
}

static void claim_unusable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        sc_strings names =
            source->problem ? sc_defined_in(diagnosis->arena, miss, source->file) : (sc_strings){0};
        if (names.count)
            sc_claim(diagnosis, miss, names, &sc_cause_provider_unusable,
                     SC_FACTS({"library", source->place.path}, {"problem", source->problem},
                              {"machine", diagnosis->resolution->search->loader.abi->name}));
    }
}

static void claim_shadowed_by(sc_diagnosis *diagnosis, sc_miss *miss, const sc_library *bad)
{
    sc_arena *arena = diagnosis->arena;
    const char *name = bad->asked_as ? bad->asked_as : bad->dso->soname;
    /* A libc cannot be swapped without its loader. */
    if (!name || bad == miss->needer || sc_equal(name, SC_LIBC) || sc_starts(name, "ld-linux"))
        return;
    sc_places copies = sc_other_copies(diagnosis, bad->parent ? bad->parent : miss->needer, name, bad->file);
    SC_EACH (copy, copies) {
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, copy->tree, copy->path));
        if (!names.count)
            continue;
        sc_fix fix = bad->asked_as
                         ? sc_fix_loader(diagnosis, &(sc_candidate){bad->place, bad->rule}, *copy, names)
                         : sc_fix_search_path(diagnosis, (sc_places){copy, 1, 1}, NULL, SC_KEEP_IDLE, names);
        const sc_fact *facts = SC_FACTS({"library_name", name}, {"library", sc_tidy_path(arena, bad->place)},
                                        {"rule", sc_rule_name(bad->asked_as ? bad->rule : SC_BY_SEARCH_PATH)},
                                        {"other_copy", copy->path});
        sc_finding *findings[] = {
            sc_claim(diagnosis, miss, names, &sc_cause_wrong_copy_loaded, facts),
            sc_report_add(diagnosis->report, &sc_cause_copy_shadowed, SC_MAY_FAIL, copy->path, facts)};
        for (size_t i = 0; i < SC_COUNT(findings); i++) {
            sc_set_fix(findings[i], fix);
            findings[i]->origin = sc_real_path(arena, bad->place.tree, bad->place.path);
        }
    }
}

static void claim_shadowed(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_libraries loaded = miss->opening ? miss->opening->scope : diagnosis->resolution->process->loaded;
    SC_EACH (library, loaded)
        if (miss->names.count)
            claim_shadowed_by(diagnosis, miss, *library);
}

/* A weak definition counts half: a sanitizer's library has such stand-ins for the functions of others. */
static size_t fit_of(sc_arena *arena, const sc_miss *miss, const sc_file *file)
{
    size_t fit = 2 * sc_defined_in(arena, miss, file).count;
    SC_EACH (missing, miss->names)
        fit -= fit && file->is.dso && sc_dso_definition(file->is.dso, &missing->name).bind == STB_WEAK;
    return fit;
}

/* The file that has the most names comes first. Each claims them if the modules do better with it. */
static void offer(sc_diagnosis *diagnosis, sc_miss *miss, sc_places files, const sc_cause *cause)
{
    sc_arena *arena = diagnosis->arena;
    bool *is_out = sc_alloc(arena, files.count, sizeof *is_out);
    while (miss->names.count) {
        size_t best = 0, most = 0;
        for (size_t i = 0; i < files.count; i++) {
            size_t fit =
                is_out[i] ? 0 : fit_of(arena, miss, sc_open(arena, files.at[i].tree, files.at[i].path));
            is_out[i] = !fit;
            best = fit > most ? i : best;
            most = fit > most ? fit : most;
        }
        if (!most)
            return;
        is_out[best] = true;
        sc_place *file = &files.at[best];
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, file->tree, file->path));
        sc_fix fix = sc_fix_search_path(diagnosis, (sc_places){file, 1, 1}, NULL, SC_KEEP_IDLE, names);
        if (fix.text)
            sc_set_fix(sc_claim(diagnosis, miss, names, cause, SC_FACTS({"library", file->path})), fix);
    }
}

static void claim_nearby(sc_diagnosis *diagnosis, sc_miss *miss)
{
    /* Only an object can take members from an archive. */
    for (int archives = 0; archives <= !miss->needer; archives++)
        offer(diagnosis, miss, sc_nearby_files(diagnosis, archives), &sc_cause_provider_nearby);
}

/* A symbol's version names the library that had it when the module was linked. */
static void claim_too_old(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    for (size_t i = 0; i < miss->names.count;) {
        const sc_library *from = miss->names.at[i].from;
        if (!from) {
            i++;
            continue;
        }
        sc_strings names = {0};
        SC_EACH (missing, miss->names)
            if (missing->from == from)
                SC_PUSH(arena, names, missing->name.text);
        sc_claim(diagnosis, miss, names, &sc_cause_library_too_old,
                 SC_FACTS({"library", sc_tidy_path(arena, from->place)}, {"rule", sc_rule_name(from->rule)}))
            ->origin = sc_real_path(arena, from->place.tree, from->place.path);
        i = 0;
    }
}

/* libcuda_stub.so and stubs/libcuda.so, but not libgrpc_stubs.so or libhdf5_f90cstub.so, which do real work.
 */
static bool is_named_as_stub(const char *path)
{
    const char *name = sc_basename(path);
    return sc_glob("*[-_.]stub.so*", name) || sc_glob("*/stubs/lib*.so*", path);
}

static const char *library_named_as_stub(const sc_diagnosis *diagnosis, const sc_miss *miss)
{
    if (miss->opening)
        SC_EACH (library, miss->opening->closure)
            if ((*library)->parent && is_named_as_stub((*library)->place.path))
                return (*library)->place.path;
    SC_EACH (source, diagnosis->resolution->sources)
        if ((*source)->file->is.dso && is_named_as_stub((*source)->place.path))
            return (*source)->place.path;
    return NULL;
}

/* A linker script in a directory, beside its library, is normal. */
static const sc_source *unreadable_entry(const sc_resolution *resolution)
{
    SC_EACH (source, resolution->sources) {
        const sc_contents *is = &(*source)->file->is;
        if ((*source)->problem && !is->dso && !(is->kind == SC_LINKER_SCRIPT && (*source)->in_directory))
            return *source;
    }
    return NULL;
}

/* It reads a thousand files, so a scan does it for objects alone, and a snapshot does not keep them. */
static void claim_installed(sc_diagnosis *diagnosis, sc_miss *miss)
{
    if ((!miss->needer || !diagnosis->setup->is_in_tree) && !sc_tree_keeps_log(diagnosis->target->tree) &&
        !library_named_as_stub(diagnosis, miss))
        offer(diagnosis, miss, sc_installed_libraries(diagnosis), &sc_cause_provider_installed);
}

/* The very name in a library that was left out tells more than one that is spelled nearly the same. */
static void claim_lookalikes(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_claim_lookalikes(diagnosis, miss, claim_installed);
}

static void claim_rest(sc_diagnosis *diagnosis, sc_miss *miss)
{
    const sc_resolution *resolution = diagnosis->resolution;
    const sc_executor *executor = &diagnosis->setup->executor;
    sc_strings names = sc_missing_names(diagnosis->arena, miss);
    const char *stub = library_named_as_stub(diagnosis, miss);
    const sc_source *entry = unreadable_entry(resolution);
    bool lacks_libc = sc_contains(resolution->process->absent_host, SC_LIBC);
    if (stub)
        sc_claim(diagnosis, miss, names, &sc_cause_stub_in_place_of_library, SC_FACTS({"library", stub}));
    else if (entry)
        sc_claim(diagnosis, miss, names, &sc_cause_entry_unusable,
                 SC_FACTS({"library", entry->place.path}, {"problem", entry->problem},
                          {"remedy", sc_remedy(&entry->file->is)}));
    else if (executor->hides_its_symbols)
        sc_claim(diagnosis, miss, names, &sc_cause_jit_symbols_unseen, NULL);
    else
        sc_claim(diagnosis, miss, names, &sc_cause_defined_nowhere,
                 SC_FACTS({"machine", lacks_libc ? resolution->search->loader.abi->name : NULL}));
}

/* LLJIT's platform defines atexit, which no library exports. */
static void claim_of_lljit(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    if (diagnosis->setup->executor.hides_its_symbols && sc_contains(sc_missing_names(arena, miss), "atexit"))
        sc_claim(diagnosis, miss, sc_list_of(arena, "atexit"), &sc_cause_jit_symbols_unseen, NULL);
}

void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss)
{
    static sc_miss_rule *const rules[] = {
        claim_unopenable,
        claim_of_lljit,
        sc_claim_jit_runtimes,
        sc_claim_cuda_symbols,
        claim_python,
        sc_claim_by_package,
        claim_shadowed,
        sc_claim_system_libraries,
        claim_unusable,
        claim_nearby,
        sc_claim_by_sole_provider,
        claim_lookalikes,
        claim_too_old,
        claim_rest,
    };
    for (size_t i = 0; i < SC_COUNT(rules) && miss->names.count; i++)
        rules[i](diagnosis, miss);
}
