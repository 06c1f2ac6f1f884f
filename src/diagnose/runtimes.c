/* Causes that a profile knows: a stack's runtime is not named, not installed, or of another release. */
#include "target/runtimes.h"
#include "format/file_names.h"
#include "target/setup.h"

enum { MOST_NEIGHBOURS = 256 };

typedef struct inquiry {
    sc_diagnosis *diagnosis;
    sc_arena *arena;
    const sc_setup *setup;
    sc_miss *miss;
    const sc_runtime *runtime;
    sc_strings names;
    sc_fix fix;
    const char *provider; /* that the fix brings in */
} inquiry;

static void try_file(inquiry *ask, sc_place place)
{
    if (ask->fix.text)
        return;
    sc_strings defined = sc_defined_in(ask->arena, ask->miss, sc_open(ask->arena, place.tree, place.path));
    SC_EACH (name, ask->names)
        if (!sc_contains(defined, *name))
            return;
    /* What met no need was put there in the runtime's place. */
    unsigned how = ask->runtime->from == SC_BY_DISCOVERY ? 0 : SC_KEEP_IDLE;
    ask->fix = sc_fix_search_path(ask->diagnosis, (sc_places){&place, 1, 1}, ask->runtime->profile->variable,
                                  how, ask->names);
    ask->provider = ask->fix.text ? place.path : NULL;
}

static void try_nearby(inquiry *ask, bool by_name)
{
    sc_places directories = ask->fix.text ? (sc_places){0} : sc_nearby_directories(ask->diagnosis);
    size_t budget = MOST_NEIGHBOURS;
    SC_EACH (directory, directories) {
        sc_strings names = sc_list(ask->arena, directory->tree, directory->path);
        SC_EACH (name, names)
            if (budget && sc_is_library_name(*name) && sc_is_file_of(ask->runtime, *name) == by_name) {
                budget--;
                try_file(ask, (sc_place){directory->tree, sc_path(ask->arena, directory->path, *name)});
            }
    }
}

static void find_fix(inquiry *ask)
{
    const sc_target *target = ask->setup->target;
    /* A slip in the text is put right before another file is offered. */
    SC_EACH (entry, ask->setup->search.path) {
        sc_repair repair = sc_repair_entry(ask->arena, entry->typed, ask->diagnosis->home);
        SC_EACH (meant, repair.meant)
            if (repair.slip)
                try_file(ask, (sc_place){entry->place.tree,
                                         sc_path(ask->arena, target->working_directory, *meant)});
    }
    try_nearby(ask, true);
    sc_strings sites = sc_setup_sites(ask->arena, ask->setup);
    for (size_t i = 0; i <= sites.count && !ask->fix.text; i++) {
        sc_choice choice =
            sc_find_runtime(ask->arena, target, ask->runtime,
                            (sc_strings){sites.count ? sites.at + i : NULL, i < sites.count, 0});
        SC_EACH (path, choice.paths)
            try_file(ask, (sc_place){target->tree, *path});
    }
    try_nearby(ask, false);
}

/* The runtime's file that the search did use; its path is NULL if there was none. */
static sc_place runtime_in_use(const inquiry *ask)
{
    const sc_resolution *resolution = ask->diagnosis->resolution;
    SC_EACH (source, resolution->sources)
        if (!(*source)->problem && sc_is_file_of(ask->runtime, (*source)->place.path) &&
            !((*source)->in_directory && (*source)->archive))
            return (*source)->place;
    SC_EACH (library, resolution->process->loaded)
        if (sc_is_file_of(ask->runtime, (*library)->place.path))
            return (*library)->place;
    return (sc_place){0};
}

static const char *release_that_brought(const inquiry *ask)
{
    SC_EACH (release, ask->runtime->since)
        SC_EACH (pattern, release->value->members)
            SC_EACH (name, ask->names)
                if (sc_glob(pattern->value->text, *name))
                    return release->key;
    return NULL;
}

static void claim(inquiry *ask, const char *cause, const char *otherwise)
{
    sc_finding *finding = sc_claim(ask->diagnosis, ask->miss, ask->names, cause);
    sc_set_fix(finding, ask->fix, otherwise);
    /* A module calls its runtime at every launch, so lazy binding does not save it. */
    finding->shown.severity = SYMCHECK_ERROR;
}

static void claim_other_release(inquiry *ask, sc_place used)
{
    sc_arena *arena = ask->arena;
    const sc_profile *profile = ask->runtime->profile;
    const char *them = sc_them(ask->names.count), *since = release_that_brought(ask),
               *release = sc_release_of(arena, profile, used);
    const char *cause =
        sc_format(arena, "the releases differ: %s is %s%s, and the module was compiled by another release%s",
                  used.path, ask->runtime->name, release ? sc_format(arena, " of release %s", release) : "",
                  since ? sc_format(arena, ", %s or later", since) : "");
    if (sc_ends(used.path, ".a") && ask->provider)
        cause = sc_format(arena, "the archive %s lacks %s, and the shared library %s has %s", used.path, them,
                          ask->provider, them);
    claim(ask, cause,
          sc_format(arena,
                    "use the runtime of the %s release that compiled the module, or compile the module "
                    "again with this one",
                    profile->title));
}

/* Completes "these come from the runtime, ...". */
static const char *why_not_searched(const inquiry *ask)
{
    sc_arena *arena = ask->arena;
    const sc_resolution *resolution = ask->diagnosis->resolution;
    const char *list = ask->setup->search.path.count && ask->setup->search.path.at[0].variable
                           ? ask->setup->search.path.at[0].variable
                           : "the search path";
    SC_EACH (at, resolution->sources)
        SC_EACH (name, ask->names) {
            sc_name bare = sc_name_of(*name + 1, NULL, true);
            if (**name == '_' && (*at)->file->is.dso && sc_dso_defines((*at)->file->is.dso, &bare))
                return sc_format(arena,
                                 "whose own wrappers they are: %s has the names without the leading "
                                 "underscore, such as %s",
                                 (*at)->place.path, bare.text);
        }
    SC_EACH (at, resolution->sources)
        if ((*at)->problem && (!(*at)->in_directory || sc_is_file_of(ask->runtime, (*at)->place.path)) &&
            ask->runtime->from != SC_BY_HOST)
            return sc_format(arena, "but %s names %s, which %s", list,
                             *(*at)->place.path ? (*at)->place.path : "an empty path", (*at)->problem);
    if (ask->runtime->from == SC_BY_HOST && ask->setup->target->this_process)
        return "which this process has not loaded globally";
    if (ask->provider || (resolution->sources.count && ask->runtime->from != SC_BY_HOST))
        return sc_format(arena, "which %s does not name", list);
    sc_strings sites = sc_setup_sites(arena, ask->setup);
    return sc_format(arena, "which is neither in the search path nor installed in %s",
                     sites.count ? sc_join_some(arena, sites, 3) : "any Python environment that was found");
}

static void claim_absent(inquiry *ask)
{
    sc_arena *arena = ask->arena;
    const sc_runtime *runtime = ask->runtime;
    const char *cause = sc_format(arena, "%s from %s, %s", ask->names.count == 1 ? "it comes" : "these come",
                                  runtime->name, why_not_searched(ask));
    if (ask->miss->needer)
        cause = sc_format(
            arena,
            "%s; %s has no DT_NEEDED on it, so it must be linked with it or have it loaded globally first",
            cause, sc_basename(ask->miss->subject));
    const char *file = runtime->files.count ? sc_basename(runtime->files.at[0]) : "its library";
    const char *name_it = sc_format(arena, "name its environment with --prefix, or %s with %s", file,
                                    runtime->profile->variable ? runtime->profile->variable : "-L");
    claim(ask, cause,
          runtime->install
              ? sc_format(arena, "%s; if it is installed elsewhere, %s", runtime->install, name_it)
              : name_it);
}

static void claim_runtime(sc_diagnosis *diagnosis, sc_miss *miss, const sc_runtime *runtime)
{
    inquiry ask = {diagnosis, diagnosis->arena, diagnosis->context, miss, runtime, .names = {0}};
    SC_EACH (missing, miss->names)
        if (sc_glob_any(runtime->symbols, missing->name.text))
            SC_PUSH(ask.arena, ask.names, missing->name.text);
    if (!ask.names.count)
        return;
    find_fix(&ask);
    sc_place used = runtime_in_use(&ask);
    if (used.path)
        claim_other_release(&ask, used);
    else
        claim_absent(&ask);
}

/* nvcc's objects need it, and so does the DSL's static runtime. With a libcudart loaded, the cause is
 * another. */
static void claim_cudart(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_glob("cuda[A-Z]*", missing->name.text) || sc_glob("__cuda[A-Z]*", missing->name.text))
            SC_PUSH(arena, names, missing->name.text);
    SC_EACH (source, diagnosis->resolution->sources)
        names.count = sc_starts(sc_basename((*source)->place.path), "libcudart") ? 0 : names.count;
    SC_EACH (library, diagnosis->resolution->process->loaded)
        names.count = sc_starts(sc_basename((*library)->place.path), "libcudart") ? 0 : names.count;
    static const char *const releases[] = {"libcudart.so.13", "libcudart.so.12"};
    for (size_t i = 0; names.count && i < SC_COUNT(releases); i++) {
        sc_places copies = sc_other_copies(diagnosis, NULL, releases[i], NULL);
        sc_fix fix = copies.count ? sc_fix_search_path(diagnosis, (sc_places){copies.at, 1, 1}, NULL,
                                                       SC_KEEP_IDLE, names)
                                  : (sc_fix){0};
        if (fix.text) {
            sc_set_fix(
                sc_claim(diagnosis, miss, names,
                         "these come from the CUDA runtime, libcudart, which is not in the search path"),
                fix, NULL);
            return;
        }
    }
}

static void claim_known(sc_diagnosis *diagnosis, sc_miss *miss)
{
    const sc_setup *setup = diagnosis->context;
    SC_EACH (profile, setup->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            claim_runtime(diagnosis, miss, runtime);
    sc_claim_driver_functions(diagnosis, miss);
    claim_cudart(diagnosis, miss);
}

static void amend_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding)
{
    const sc_setup *setup = diagnosis->context;
    if (sc_starts(name, "libcuda.so"))
        finding->shown.fix = "install the NVIDIA driver, which libcuda belongs to; on a build machine, name "
                             "the target's with --driver";
    SC_EACH (profile, setup->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            if (!sc_is_file_of(runtime, name))
                continue;
            inquiry ask = {diagnosis, diagnosis->arena, setup, &(sc_miss){0}, runtime, .names = {0}};
            if (sc_finding_is(finding, SC_LIBRARY_IS_STUB))
                find_fix(&ask);
            sc_set_fix(finding, ask.fix,
                       runtime->install ? sc_format(ask.arena, "use %s of the target machine: %s",
                                                    runtime->name, runtime->install)
                                        : finding->shown.fix);
        }
}

static sc_places known_directories(sc_diagnosis *diagnosis)
{
    sc_arena *arena = diagnosis->arena;
    const sc_setup *setup = diagnosis->context;
    sc_tree *tree = setup->target->tree;
    sc_places directories = {0};
    sc_strings sites = sc_setup_sites(arena, setup);
    SC_EACH (module, diagnosis->resolution->modules) {
        const char *site = (*module)->place.tree == tree && (*module)->place.path
                               ? sc_site_above(arena, (*module)->place.path)
                               : NULL;
        if (site)
            sc_add_once(arena, &sites, site);
    }
    SC_EACH (site, sites)
        sc_add_package_directories(arena, (sc_place){tree, *site}, &directories);
    SC_EACH (profile, setup->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            sc_choice choice = sc_find_runtime(arena, setup->target, runtime, sites);
            SC_EACH (path, choice.paths)
                SC_PUSH(arena, directories, {tree, sc_dirname(arena, *path)});
        }
    sc_strings toolkits = sc_expand(arena, tree, "/", "/usr/local/cuda*/lib64");
    SC_EACH (path, toolkits)
        SC_PUSH(arena, directories, {tree, *path});
    return directories;
}

sc_diagnosis sc_setup_diagnosis(symcheck_report *report, sc_setup *setup, sc_resolution *resolution)
{
    return (sc_diagnosis){
        report,      report->arena, resolution,        sc_target_variable(setup->target, "HOME"),
        claim_known, amend_library, known_directories, .context = setup};
}
