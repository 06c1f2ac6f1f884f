#include "check/diagnose/diagnosers.h"

#include "check/target/dsl_releases.h"

/* The files that may be the runtime, the likeliest first. */
static sc_places candidates_for(sc_diagnosis *diagnosis, const sc_runtime *runtime)
{
    sc_arena *arena = diagnosis->arena;
    const sc_target *target = diagnosis->target;
    sc_places files = {0};
    /* A slip in the text is put right before another file is offered. */
    SC_EACH (entry, diagnosis->search->path)
        SC_APPEND(arena, files, sc_meant_by(diagnosis, entry));
    sc_places nearby = sc_nearby_files(diagnosis, false);
    SC_EACH (file, nearby)
        if (sc_is_file_of(runtime, file->path))
            SC_PUSH(arena, files, *file);
    sc_strings sites = sc_setup_sites(arena, diagnosis->setup);
    /* Each site has its turn, also where an earlier one has a copy. */
    for (size_t i = 0; i <= sites.count; i++)
        SC_EACH (path, sc_find_runtime(arena, target, runtime,
                                       sc_words(arena, i < sites.count ? sites.at[i] : NULL, ""))
                           .paths)
            SC_PUSH(arena, files, {target->tree, *path});
    SC_APPEND(arena, files, nearby);
    return files;
}

/* The first of its paths is the copy that has all the names. */
static sc_fix find_fix(sc_diagnosis *diagnosis, const sc_miss *miss, const sc_runtime *runtime,
                       sc_strings names)
{
    sc_arena *arena = diagnosis->arena;
    /* What met no need was put there in the runtime's place. */
    unsigned how = runtime->from == SC_BY_DISCOVERY ? 0 : SC_KEEP_IDLE;
    const char *variable = runtime->profile->variable;
    SC_EACH (file, candidates_for(diagnosis, runtime)) {
        size_t defined = 0;
        SC_EACH (name, sc_defined_in(arena, miss, sc_open(arena, file->tree, file->path)))
            defined += sc_glob_any(runtime->symbols, *name);
        if (defined < names.count)
            continue;
        sc_fix fix = sc_fix_search_path(diagnosis, (sc_places){file, 1, 1}, variable, how, names);
        if (fix.text)
            return fix;
    }
    return (sc_fix){0};
}

/* The runtime's file that the search did use; its path is NULL if there was none. */
static sc_place runtime_in_use(const sc_resolution *resolution, const sc_runtime *runtime)
{
    SC_EACH (at, resolution->sources) {
        const sc_source *source = *at;
        /* CuTe DSL's is known by its symbols, whatever it is called. */
        bool is_dsl = source->bound && sc_contains(runtime->profile->packages, SC_DSL_PACKAGE) &&
                      sc_dsl_runtime_releases(resolution->arena, source->place, source->file);
        bool serves = !source->problem && !(source->in_directory && source->archive);
        if (serves && (is_dsl || sc_is_file_of(runtime, source->place.path)))
            return source->place;
    }
    SC_EACH (library, resolution->process->loaded)
        if (sc_is_file_of(runtime, (*library)->place.path))
            return (*library)->place;
    return (sc_place){0};
}

static const char *release_that_brought(const sc_runtime *runtime, sc_strings names)
{
    SC_EACH (release, runtime->since)
        SC_EACH (name, names)
            if (sc_matches(&(sc_value){.members = runtime->since}, release->key, *name))
                return release->key;
    return NULL;
}

static void blame_release(sc_diagnosis *diagnosis, sc_finding *finding, const sc_runtime *runtime,
                          sc_strings names, sc_place used)
{
    sc_arena *arena = diagnosis->arena;
    sc_dsl_releases releases = sc_dsl_runtime_releases(arena, used, sc_open(arena, used.tree, used.path));
    sc_dsl_export export = {0};
    SC_EACH (module, diagnosis->resolution->modules)
        if (releases && sc_equal((*module)->name, finding->subject))
            export = sc_dsl_export_in(arena, *module);
    const char *release =
        releases ? sc_dsl_releases_text(arena, releases) : sc_release_of(arena, runtime->profile, used);
    sc_set_cause(finding, &sc_cause_runtime_of_other_release,
                 SC_FACTS({"library", used.path}, {"release", release},
                          {"release_needed", release_that_brought(runtime, names)},
                          {"module_release", sc_dsl_releases_text(arena, export.made_by)},
                          {"requirement", sc_dsl_requirement(arena, export.runtimes.all)}));
}

/* The DSL's `_cudaMalloc` wraps cudart's `cudaMalloc`, so people give it libcudart. */
static bool blame_wrapped(const sc_resolution *resolution, sc_finding *finding, sc_strings names)
{
    SC_EACH (source, resolution->sources)
        SC_EACH (name, names) {
            sc_name bare = sc_name_of(*name + 1, NULL, true);
            if (**name == '_' && (*source)->file->is.dso && sc_dso_defines((*source)->file->is.dso, &bare)) {
                sc_set_cause(finding, &sc_cause_runtime_wrappers,
                             SC_FACTS({"library", (*source)->place.path}, {"example", bare.text}));
                return true;
            }
        }
    return false;
}

static void blame_absence(sc_diagnosis *diagnosis, sc_finding *finding, const sc_runtime *runtime,
                          bool is_installed)
{
    const sc_search_path *path = &diagnosis->search->path;
    const char *list = path->count && path->at[0].variable ? path->at[0].variable : "the search path";
    bool hosted = runtime->from == SC_BY_HOST;
    const sc_source *broken = NULL;
    SC_EACH (source, diagnosis->resolution->sources)
        if (!broken && (*source)->problem &&
            (!(*source)->in_directory || sc_is_file_of(runtime, (*source)->place.path)))
            broken = *source;
    if (broken && !hosted)
        sc_set_cause(finding, &sc_cause_runtime_entry_broken,
                     SC_FACTS({"list", list}, {"library", *broken->place.path ? broken->place.path : NULL},
                              {"problem", broken->problem}));
    else if (hosted && diagnosis->target->this_process)
        finding->cause = sc_cause_runtime_not_loaded;
    else if (is_installed || (path->count && !hosted))
        sc_set_cause(finding, &sc_cause_runtime_not_searched, SC_FACTS({"list", list}));
    else
        sc_add_facts(finding,
                     SC_FACTS({"sites", .list = sc_setup_sites(diagnosis->arena, diagnosis->setup)}));
}

static void claim_runtime(sc_diagnosis *diagnosis, sc_miss *miss, const sc_runtime *runtime)
{
    sc_strings names = sc_missing_like(diagnosis->arena, miss, runtime->symbols);
    if (!names.count)
        return;
    sc_fix fix = find_fix(diagnosis, miss, runtime, names);
    sc_finding *finding =
        sc_claim(diagnosis, miss, names, &sc_cause_runtime_not_installed,
                 SC_FACTS({"runtime", runtime->name}, {"jit", runtime->profile->title},
                          {"variable", runtime->profile->variable}, {"install", runtime->install},
                          {"_file", runtime->files.count ? runtime->files.at[0] : NULL}));
    sc_place used = runtime_in_use(diagnosis->resolution, runtime);
    if (used.path && sc_ends(used.path, ".a") && fix.text)
        sc_set_cause(finding, &sc_cause_static_runtime_incomplete,
                     SC_FACTS({"library", used.path}, {"other_copy", fix.paths.at[0]}));
    else if (used.path)
        blame_release(diagnosis, finding, runtime, names, used);
    else if (!blame_wrapped(diagnosis->resolution, finding, names))
        blame_absence(diagnosis, finding, runtime, fix.text);
    sc_set_fix(finding, fix);
    finding->origin = runtime->name;
    /* A module calls its runtime at every launch, so lazy binding does not save it. */
    finding->effect = SC_FAILS;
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
                             "name the target's driver with {--driver}";
    const sc_runtime *runtime = sc_runtime_named(diagnosis->target, name);
    if (!runtime)
        return;
    if (runtime->install)
        finding->cause.fix = "use {runtime} of the target machine: {install}";
    sc_add_facts(finding, SC_FACTS({"runtime", runtime->name}, {"install", runtime->install}));
    if (finding->cause.code == SC_LIBRARY_IS_STUB)
        sc_set_fix(finding, find_fix(diagnosis, &(sc_miss){0}, runtime, (sc_strings){0}));
}
