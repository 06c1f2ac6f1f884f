#include "check/diagnose/diagnosers.h"

#include "check/target/dsl_releases.h"
#include "check/target/runtimes.h"
#include "gpu/versions.h"

typedef struct runtime_search {
    sc_diagnosis *diagnosis;
    sc_arena *arena;
    const sc_setup *setup;
    sc_miss *miss;
    const sc_runtime *runtime;
    sc_strings names;
    sc_fix fix;
    const char *provider; /* that the fix brings in */
} runtime_search;

static void try_file(runtime_search *search, sc_place place)
{
    if (search->fix.text)
        return;
    sc_strings defined =
        sc_defined_in(search->arena, search->miss, sc_open(search->arena, place.tree, place.path));
    SC_EACH (name, search->names)
        if (!sc_contains(defined, *name))
            return;
    /* What met no need was put there in the runtime's place. */
    unsigned how = search->runtime->from == SC_BY_DISCOVERY ? 0 : SC_KEEP_IDLE;
    search->fix = sc_fix_search_path(search->diagnosis, (sc_places){&place, 1, 1},
                                     search->runtime->profile->variable, how, search->names);
    search->provider = search->fix.text ? place.path : NULL;
}

static void try_nearby(runtime_search *search, bool by_name)
{
    sc_places files = search->fix.text ? (sc_places){0} : sc_nearby_files(search->diagnosis, false);
    SC_EACH (file, files)
        if (sc_is_file_of(search->runtime, file->path) == by_name)
            try_file(search, *file);
}

static void find_fix(runtime_search *search)
{
    const sc_target *target = search->setup->target;
    /* A slip in the text is put right before another file is offered. */
    SC_EACH (entry, search->setup->search.path) {
        sc_repair repair = sc_repair_entry(search->arena, entry->typed, sc_target_variable(target, "HOME"));
        SC_EACH (meant, repair.meant)
            if (repair.slip)
                try_file(search, (sc_place){entry->place.tree,
                                            sc_path(search->arena, target->working_directory, *meant)});
    }
    try_nearby(search, true);
    sc_strings sites = sc_setup_sites(search->arena, search->setup);
    for (size_t i = 0; i <= sites.count && !search->fix.text; i++) {
        sc_choice choice =
            sc_find_runtime(search->arena, target, search->runtime,
                            (sc_strings){sites.count ? sites.at + i : NULL, i < sites.count, 0});
        SC_EACH (path, choice.paths)
            try_file(search, (sc_place){target->tree, *path});
    }
    try_nearby(search, false);
}

/* CuTe DSL's is known by its symbols, whatever it is called. */
static bool is_runtime(const runtime_search *search, const sc_source *source)
{
    return sc_is_file_of(search->runtime, source->place.path) ||
           (source->bound && sc_contains(search->runtime->profile->packages, SC_DSL_PACKAGE) &&
            sc_dsl_runtime_releases(search->arena, source->place, source->file));
}

/* The runtime's file that the search did use; its path is NULL if there was none. */
static sc_place runtime_in_use(const runtime_search *search)
{
    const sc_resolution *resolution = search->diagnosis->resolution;
    SC_EACH (source, resolution->sources)
        if (!(*source)->problem && is_runtime(search, *source) &&
            !((*source)->in_directory && (*source)->archive))
            return (*source)->place;
    SC_EACH (library, resolution->process->loaded)
        if (sc_is_file_of(search->runtime, (*library)->place.path))
            return (*library)->place;
    return (sc_place){0};
}

static const char *release_that_brought(const runtime_search *search)
{
    SC_EACH (release, search->runtime->since)
        SC_EACH (pattern, release->value->members)
            SC_EACH (name, search->names)
                if (sc_glob(pattern->value->text, *name))
                    return release->key;
    return NULL;
}

static void claim(runtime_search *search, const sc_cause *cause, const sc_fact *facts)
{
    const sc_runtime *runtime = search->runtime;
    sc_finding *finding = sc_claim(search->diagnosis, search->miss, search->names, cause, facts);
    sc_add_facts(finding, SC_FACTS({"runtime", runtime->name}, {"jit", runtime->profile->title},
                                   {"variable", runtime->profile->variable}, {"install", runtime->install},
                                   {"_file", runtime->files.count ? runtime->files.at[0] : NULL}));
    sc_set_fix(finding, search->fix);
    finding->origin = runtime->name;
    /* A module calls its runtime at every launch, so lazy binding does not save it. */
    finding->effect = SC_FAILS;
}

static sc_dsl_export export_that_misses(const runtime_search *search)
{
    SC_EACH (module, search->diagnosis->resolution->modules)
        if (sc_equal((*module)->name, search->miss->subject))
            return sc_dsl_export_in(search->arena, *module);
    return (sc_dsl_export){0};
}

static void claim_other_release(runtime_search *search, sc_place used)
{
    sc_arena *arena = search->arena;
    if (sc_ends(used.path, ".a") && search->provider) {
        claim(search, &sc_cause_static_runtime_incomplete,
              SC_FACTS({"library", used.path}, {"other_copy", search->provider}));
        return;
    }
    sc_dsl_releases releases = sc_dsl_runtime_releases(arena, used, sc_open(arena, used.tree, used.path));
    sc_dsl_export export = releases ? export_that_misses(search) : (sc_dsl_export){0};
    claim(search, &sc_cause_runtime_of_other_release,
          SC_FACTS({"library", used.path},
                   {"release", releases ? sc_dsl_releases_text(arena, releases)
                                        : sc_release_of(arena, search->runtime->profile, used)},
                   {"release_needed", release_that_brought(search)},
                   {"module_release", sc_dsl_releases_text(arena, export.made_by)},
                   {"requirement", sc_dsl_requirement(arena, export.runtimes.all)}));
}

/* The DSL's `_cudaMalloc` wraps cudart's `cudaMalloc`, so people give it libcudart. */
static bool claim_wrappers(runtime_search *search)
{
    SC_EACH (source, search->diagnosis->resolution->sources)
        SC_EACH (name, search->names) {
            sc_name bare = sc_name_of(*name + 1, NULL, true);
            if (**name == '_' && (*source)->file->is.dso && sc_dso_defines((*source)->file->is.dso, &bare)) {
                claim(search, &sc_cause_runtime_wrappers,
                      SC_FACTS({"library", (*source)->place.path}, {"example", bare.text}));
                return true;
            }
        }
    return false;
}

static const sc_source *broken_entry(const runtime_search *search)
{
    SC_EACH (source, search->diagnosis->resolution->sources)
        if ((*source)->problem &&
            (!(*source)->in_directory || sc_is_file_of(search->runtime, (*source)->place.path)))
            return *source;
    return NULL;
}

static void claim_absent(runtime_search *search)
{
    if (claim_wrappers(search))
        return;
    const sc_search_path *path = &search->setup->search.path;
    const char *list = path->count && path->at[0].variable ? path->at[0].variable : "the search path";
    bool hosted = search->runtime->from == SC_BY_HOST;
    const sc_source *broken = hosted ? NULL : broken_entry(search);
    if (broken)
        claim(search, &sc_cause_runtime_entry_broken,
              SC_FACTS({"list", list}, {"library", *broken->place.path ? broken->place.path : NULL},
                       {"problem", broken->problem}));
    else if (hosted && search->setup->target->this_process)
        claim(search, &sc_cause_runtime_not_loaded, NULL);
    else if (search->provider || (path->count && !hosted))
        claim(search, &sc_cause_runtime_not_searched, SC_FACTS({"list", list}));
    else
        claim(search, &sc_cause_runtime_not_installed,
              SC_FACTS({"sites", .list = sc_setup_sites(search->arena, search->setup)}));
}

static void claim_runtime(sc_diagnosis *diagnosis, sc_miss *miss, const sc_runtime *runtime)
{
    runtime_search search = {diagnosis, diagnosis->arena, diagnosis->setup, miss, runtime};
    SC_EACH (missing, miss->names)
        if (sc_glob_any(runtime->symbols, missing->name.text))
            SC_PUSH(search.arena, search.names, missing->name.text);
    if (!search.names.count)
        return;
    find_fix(&search);
    sc_place used = runtime_in_use(&search);
    if (used.path)
        claim_other_release(&search, used);
    else
        claim_absent(&search);
}

void sc_claim_jit_runtimes(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (profile, diagnosis->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            claim_runtime(diagnosis, miss, runtime);
}

void sc_offer_known_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding)
{
    if (sc_is_driver_library(name))
        finding->cause.fix = "install the NVIDIA driver, which that library belongs to; on a build machine, "
                             "name the target's with {--driver}";
    const sc_runtime *runtime = sc_runtime_named(diagnosis->target, name);
    if (!runtime)
        return;
    if (runtime->install)
        finding->cause.fix = "use {runtime} of the target machine: {install}";
    sc_add_facts(finding, SC_FACTS({"runtime", runtime->name}, {"install", runtime->install}));
    runtime_search search = {diagnosis, diagnosis->arena, diagnosis->setup, &(sc_miss){0}, runtime};
    if (finding->cause.code == SC_LIBRARY_IS_STUB)
        find_fix(&search);
    sc_set_fix(finding, search.fix);
}
