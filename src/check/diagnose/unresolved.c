#include "check/diagnose/diagnosers.h"

static void claim_unopenable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (source, diagnosis->resolution->sources) {
        const sc_opening *opening = (*source)->opening;
        if (opening && !opening->usable && opening != miss->opening)
            sc_claim(diagnosis, miss, sc_defined_in(arena, miss, (*source)->file),
                     &sc_cause_provider_cannot_be_opened,
                     SC_FACTS({"library", (*source)->place.path},
                              {"lacking", sc_fault_name(opening->faults.at)},
                              {"_provider_chain", .list = sc_chain(arena, opening->faults.at->needer)}));
    }
}

/* What symcheck's own link would make, another JIT's is likely to make too. */
static void claim_linker_made(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_search search = *diagnosis->search;
    search.supplies_atexit = true;
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_is_linker_made(&(sc_resolution){.search = &search}, missing->name.text))
            SC_PUSH(diagnosis->arena, names, missing->name.text);
    if (diagnosis->setup->executor.hides_its_symbols)
        sc_claim(diagnosis, miss, names, &sc_cause_jit_symbols_unseen, NULL);
}

/* Names of Python's C API, where an interpreter was read and lacks them. */
static void claim_python(sc_diagnosis *diagnosis, sc_miss *miss)
{
    const sc_library *interpreter = diagnosis->loader->program;
    sc_strings names = sc_missing_like(diagnosis->arena, miss, SC_STRINGS("Py[A-Z_]*", "_Py[A-Z_]*"));
    if (names.count && interpreter && !diagnosis->setup->host.path)
        sc_claim(diagnosis, miss, names, &sc_cause_built_for_other_python,
                 SC_FACTS({"interpreter", interpreter->place.path}))
            ->fault = SC_FOR_OTHER_PYTHON;
}

static void claim_shadowed_by(sc_diagnosis *diagnosis, sc_miss *miss, const sc_library *bad)
{
    sc_arena *arena = diagnosis->arena;
    const char *name = bad->asked_as ? bad->asked_as : bad->dso->soname;
    /* A libc cannot be swapped without its loader. */
    if (!name || bad == miss->needer || sc_equal(name, SC_LIBC) || sc_starts(name, "ld-linux"))
        return;
    SC_EACH (copy, sc_other_copies(diagnosis, bad->parent ? bad->parent : miss->needer, name, bad->file)) {
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, copy->tree, copy->path));
        if (!names.count)
            continue;
        sc_fix fix = bad->asked_as
                         ? sc_fix_loader(diagnosis, &(sc_candidate){bad->place, bad->rule}, *copy, names)
                         : sc_fix_search_path(diagnosis, (sc_places){copy, 1, 1}, NULL, SC_KEEP_IDLE, names);
        const sc_fact *facts = SC_FACTS({"library_name", name}, {"library", sc_tidy_path(arena, bad->place)},
                                        {"rule", sc_rule_name(bad->asked_as ? bad->rule : SC_BY_SEARCH_PATH)},
                                        {"other_copy", copy->path});
        sc_finding *error = sc_claim(diagnosis, miss, names, &sc_cause_wrong_copy_loaded, facts);
        sc_finding *warning =
            sc_report_add(diagnosis->report, &sc_cause_copy_shadowed, SC_MAY_FAIL, copy->path, facts);
        sc_set_fix(error, fix);
        sc_set_fix(warning, fix);
        error->origin = warning->origin = sc_real_path(arena, bad->place.tree, bad->place.path);
    }
}

static void claim_shadowed(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (library, miss->opening ? miss->opening->scope : miss->libraries)
        if (miss->names.count)
            claim_shadowed_by(diagnosis, miss, *library);
}

static void claim_unusable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (source, diagnosis->resolution->sources)
        if ((*source)->problem)
            sc_claim(diagnosis, miss, sc_defined_in(diagnosis->arena, miss, (*source)->file),
                     &sc_cause_provider_unusable,
                     SC_FACTS({"library", (*source)->place.path}, {"problem", (*source)->problem},
                              {"machine", diagnosis->loader->abi->name}));
}

static void claim_nearby(sc_diagnosis *diagnosis, sc_miss *miss)
{
    /* Only an object can take members from an archive. */
    for (int archives = 0; archives <= !miss->needer; archives++)
        sc_claim_for_files(diagnosis, miss, sc_nearby_files(diagnosis, archives), &sc_cause_provider_nearby,
                           NULL);
}

static void claim_if_stub(sc_diagnosis *diagnosis, sc_miss *miss, const char *path, const sc_file *file)
{
    /* libcuda_stub.so and stubs/libcuda.so; but libgrpc_stubs.so and libhdf5_f90cstub.so do real work. */
    if (!sc_glob("*[-_.]stub.so*", sc_basename(path)) && !sc_glob("*/stubs/lib*.so*", path))
        return;
    sc_claim_misspelt(diagnosis, miss);
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (file->is.dso && (!missing->from || missing->from->file == file))
            SC_PUSH(diagnosis->arena, names, missing->name.text);
    sc_claim(diagnosis, miss, names, &sc_cause_stub_in_place_of_library, SC_FACTS({"library", path}));
}

static void claim_stubs(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (library, miss->opening ? miss->opening->closure : (sc_libraries){0})
        if ((*library)->parent)
            claim_if_stub(diagnosis, miss, (*library)->place.path, (*library)->file);
    SC_EACH (source, diagnosis->resolution->sources)
        claim_if_stub(diagnosis, miss, (*source)->place.path, (*source)->file);
}

/* A symbol's version names the library that had it when the module was linked. */
static void claim_too_old(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (from, miss->libraries) {
        sc_place place = (*from)->place;
        sc_strings names = {0};
        SC_EACH (missing, miss->names)
            if (missing->from == *from)
                SC_PUSH(arena, names, missing->name.text);
        if (names.count)
            sc_claim(diagnosis, miss, names, &sc_cause_library_too_old,
                     SC_FACTS({"library", sc_tidy_path(arena, place)}, {"rule", sc_rule_name((*from)->rule)}))
                ->origin = sc_real_path(arena, place.tree, place.path);
    }
}

/* The first rule that fits takes all the names, and leaves none to the later ones. */
static void claim_rest(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_strings names = sc_missing_like(diagnosis->arena, miss, SC_ANY_NAME);
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        const sc_contents *is = &source->file->is;
        /* A linker script in a directory, beside its library, is normal. */
        if (source->problem && !is->dso && !(is->kind == SC_LINKER_SCRIPT && source->in_directory))
            sc_claim(diagnosis, miss, names, &sc_cause_entry_unusable,
                     SC_FACTS({"library", source->place.path}, {"problem", source->problem},
                              {"remedy", sc_remedy(is)}));
    }
    if (diagnosis->setup->executor.hides_its_symbols)
        sc_claim(diagnosis, miss, names, &sc_cause_jit_symbols_unseen, NULL);
    bool lacks_libc = sc_contains(diagnosis->resolution->process->absent_host, SC_LIBC);
    sc_claim(diagnosis, miss, names, &sc_cause_defined_nowhere,
             SC_FACTS({"machine", lacks_libc ? diagnosis->loader->abi->name : NULL}));
}

void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss)
{
    static void (*const rules[])(sc_diagnosis *, sc_miss *) = {
        claim_unopenable,
        /* The name tells where it belongs. */
        claim_linker_made,
        sc_claim_jit_runtimes,
        sc_claim_driver_functions,
        sc_claim_cudart,
        claim_python,
        sc_claim_by_package,
        /* A file at hand has it. */
        claim_shadowed,
        sc_claim_system_libraries,
        claim_unusable,
        claim_nearby,
        /* A library that is in use should have had it. */
        sc_claim_by_sole_provider,
        sc_claim_other_forms,
        claim_stubs,
        /* The very name in a library that was left out tells more than one that is spelled nearly the same.
         */
        sc_claim_installed,
        sc_claim_misspelt,
        claim_too_old,
        claim_rest,
    };
    sc_libraries scope = miss->opening ? miss->opening->scope : (sc_libraries){0};
    miss->libraries = sc_both(diagnosis->arena, scope, diagnosis->resolution->process->loaded);
    for (size_t i = 0; i < SC_COUNT(rules) && miss->names.count; i++)
        rules[i](diagnosis, miss);
}
