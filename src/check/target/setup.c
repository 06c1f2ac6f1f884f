#include "check/target/setup.h"

#include "core/knowledge/packages.h"
#include "core/loader/open.h"
#include "core/orc/loaded.h"

static void add_entry(sc_arena *arena, sc_setup *setup, const char *path, sc_path_entry entry)
{
    const sc_target *target = setup->target;
    /* A variable belongs to the target, so its paths are the target's. */
    entry.place = entry.variable
                      ? (sc_place){target->tree, *path ? sc_path(arena, target->working_directory, path) : ""}
                      : sc_target_place(arena, target, path);
    entry.typed = path;
    SC_PUSH(arena, setup->search.path, entry);
}

/* Where no JIT reads the text, a slip in it is simply put right. */
static void add_lenient(sc_arena *arena, sc_setup *setup, const char *typed, sc_path_entry entry)
{
    sc_repair repair = sc_repair_entry(arena, typed, sc_target_variable(setup->target, "HOME"));
    sc_place place = repair.slip ? sc_target_place(arena, setup->target, typed) : (sc_place){0};
    bool is_meant = !repair.slip || (*typed && sc_exists(arena, place.tree, place.path));
    SC_EACH (meant, is_meant ? SC_STRINGS(typed) : repair.meant)
        add_entry(arena, setup, *meant, entry);
}

static void add_variable(sc_arena *arena, sc_setup *setup, const char *name)
{
    const char *value = sc_target_value(setup->target, name);
    sc_path_entry entry = {
        .origin = name, .variable = name, .files_only = sc_is_jit_variable(setup->target, name)};
    sc_strings parts = sc_is_windows(&setup->search.loader)
                           ? sc_windows_path_list(arena, setup->target, value)
                           : sc_split(arena, value, ":");
    SC_EACH (part, parts)
        (entry.files_only ? add_entry : add_lenient)(arena, setup, *part, entry);
}

sc_strings sc_setup_sites(sc_arena *arena, const sc_setup *setup)
{
    sc_strings sites = {0};
    if (setup->python.site.tree == setup->target->tree)
        SC_PUSH(arena, sites, setup->python.site.path);
    else if (setup->site_nearby)
        SC_PUSH(arena, sites, setup->site_nearby);
    sc_add_all_once(arena, &sites, sc_sites(arena, setup->target));
    SC_EACH (entry, setup->search.path) {
        const char *site = sc_site_above(arena, entry->place.path);
        if (site && entry->place.tree == setup->target->tree)
            sc_add_once(arena, &sites, site);
    }
    return sites;
}

typedef struct planning {
    sc_arena *arena;
    sc_setup *setup;
    sc_strings needs;
    bool everything; /* there are no modules to go by */
    bool has_shared_module, has_program;
} planning;

static bool is_needed(const planning *plan, const sc_runtime *runtime)
{
    SC_EACH (need, plan->needs)
        if (sc_glob_any(runtime->symbols, *need))
            return true;
    return plan->everything;
}

static bool is_for_other_machine(const sc_setup *setup)
{
    return !sc_is_windows(&setup->search.loader) &&
           setup->search.loader.abi->machine !=
               (setup->target->machine ? setup->target->machine : SC_NATIVE_MACHINE);
}

static void accept_stubs(sc_arena *arena, sc_setup *setup, const sc_runtime *runtime)
{
    SC_EACH (entry, setup->search.path)
        SC_EACH (pattern, runtime->stubs)
            if (is_for_other_machine(setup) && sc_glob(sc_format(arena, "*/%s", *pattern), entry->place.path))
                SC_PUSH(arena, setup->search.stand_in_stubs, entry->place.path);
}

/* For a module of another machine, the link stub that its JIT ships for that. */
static const char *installed(const planning *plan, const sc_runtime *runtime)
{
    const sc_setup *setup = plan->setup;
    bool takes_stub = runtime->stubs.count && is_for_other_machine(setup);
    sc_choice choice = sc_find_runtime(plan->arena, setup->target,
                                       takes_stub ? &(sc_runtime){.files = runtime->stubs} : runtime,
                                       sc_setup_sites(plan->arena, setup));
    SC_EACH (path, choice.paths)
        if (!takes_stub ||
            sc_open(plan->arena, setup->target->tree, *path)->is.machine == setup->search.loader.abi->machine)
            return *path;
    return NULL;
}

/* What the JIT finds by itself: where its variable is not set, or in some releases whatever that says. */
static void add_discovered(const planning *plan, const sc_runtime *runtime)
{
    sc_arena *arena = plan->arena;
    const sc_profile *profile = runtime->profile;
    bool overridden = profile->variable && sc_target_value(plan->setup->target, profile->variable);
    if (runtime->from != SC_BY_DISCOVERY || !is_needed(plan, runtime) ||
        (overridden && !runtime->always_loaded_by))
        return;
    sc_place place = {plan->setup->target->tree, installed(plan, runtime)};
    const char *release = place.path && overridden ? sc_release_of(arena, profile, place) : NULL;
    if (place.path && (!overridden || (release && sc_glob(runtime->always_loaded_by, release))))
        SC_PUSH(arena, plan->setup->search.path,
                {place, place.path, sc_format(arena, "the %s installation", profile->title),
                 profile->variable, .files_only = profile->variable, .is_discovered = true});
}

static void add_own_path(const planning *plan, const sc_profile *profile)
{
    /* A JIT's variable says nothing about the other libraries of an environment. */
    bool wanted = !plan->setup->python.site.tree && !(plan->setup->is_in_tree && plan->has_program);
    SC_EACH (runtime, profile->runtimes) {
        wanted = wanted || is_needed(plan, runtime);
        add_discovered(plan, runtime);
    }
    if (wanted && profile->variable)
        add_variable(plan->arena, plan->setup, profile->variable);
}

static void add_entries(const planning *plan)
{
    sc_setup *setup = plan->setup;
    const sc_target *target = setup->target;
    SC_EACH (typed, target->libraries)
        (typed->literal ? add_entry : add_lenient)(plan->arena, setup, typed->text,
                                                   (sc_path_entry){.origin = "the arguments"});
    SC_EACH (name, target->search_variables)
        add_variable(plan->arena, setup, *name);
    if (target->libraries.count || setup->search.path.count)
        return;
    SC_EACH (profile, target->profiles)
        if (!target->search_variables.count || sc_contains(target->search_variables, (*profile)->variable))
            add_own_path(plan, *profile);
}

static void add_hosted(const planning *plan, const sc_runtime *runtime)
{
    sc_loader *loader = &plan->setup->search.loader;
    if (runtime->from != SC_BY_HOST || sc_equal(plan->setup->target->host, "none") ||
        (!loader->host.count && !sc_is_windows(loader)) || loader->this_process || !is_needed(plan, runtime))
        return;
    SC_EACH (entry, plan->setup->search.path)
        if (sc_is_file_of(runtime, entry->place.path))
            return;
    const char *path = installed(plan, runtime);
    if (!path)
        return;
    SC_PUSH(plan->arena, loader->host, path);
    /* Being loaded, it also meets a DT_NEEDED of its name. */
    if (plan->has_shared_module || plan->setup->target->libraries.count)
        SC_PUSH(plan->arena, loader->package_directories, {loader->tree, sc_dirname(plan->arena, path)});
}

/* Whether the user has put a libcuda in the way, as opposed to the one that this machine happens to have. */
static bool has_chosen_libcuda(sc_arena *arena, const sc_search *search)
{
    SC_EACH (entry, search->path)
        if (sc_starts(sc_basename(entry->place.path), "libcuda.so") ||
            sc_holds_entry(arena, entry->place, SC_LIBCUDA))
            return true;
    sc_candidate found;
    const sc_file *file = sc_locate(arena, &search->loader, NULL, SC_LIBCUDA, &found);
    return found.rule == SC_BY_LIBRARY_PATH && !sc_is_stub(search, found.place.path, file);
}

static void add_driver(const planning *plan)
{
    sc_setup *setup = plan->setup;
    const sc_driver *driver = &setup->target->driver;
    setup->assumes_driver =
        setup->only_looks || (!driver->probed && (setup->is_in_tree || sc_target_has_device(setup->target)));
    if (driver->stated && !has_chosen_libcuda(plan->arena, &setup->search))
        setup->search.loader.elsewhere = sc_driver_library(setup->search.loader.abi->machine);
    SC_EACH (need, plan->needs)
        setup->calls_driver = setup->calls_driver || sc_cuda_of_function(*need);
    /* A host that launches kernels has loaded the driver. */
    if (setup->calls_driver && (driver->probed || driver->stated) && setup->search.loader.host.count)
        SC_PUSH(plan->arena, setup->search.loader.host, SC_LIBCUDA);
}

/* glibc and libstdc++ have nearly the same names on every architecture. */
static void add_stand_ins(sc_arena *arena, sc_setup *setup)
{
    const sc_target *target = setup->target;
    const sc_loader *loader = &setup->search.loader;
    if (loader->abi->machine == SC_NATIVE_MACHINE || target->tree != target->local || sc_is_windows(loader) ||
        sc_locate(arena, loader, NULL, SC_LIBC, &(sc_candidate){0}))
        return;
    sc_loader native = sc_target_loader(arena, target, 0);
    /* So has a runtime that the host loads. */
    sc_add_all_once(arena, &native.host, loader->host);
    setup->stand_ins = sc_process_host(sc_process_new(arena, SC_COPY(arena, native)));
}

/* A plugin's host, and what the owner of a cache has opened before it loads an entry. */
static void add_hosts(sc_arena *arena, sc_setup *setup)
{
    const sc_file *file = setup->host.path ? sc_open(arena, setup->host.tree, setup->host.path) : NULL;
    if (file && file->is.kind == SC_PROGRAM)
        setup->search.loader.program = sc_program_at(arena, setup->host, file);
    else if (file)
        SC_PUSH(arena, setup->search.loader.opened_first, {setup->host, .global = true});
    sc_members paths = sc_get_members(setup->cache, "host");
    SC_EACH (site, paths.count ? sc_setup_sites(arena, setup) : (sc_strings){0})
        SC_EACH (path, paths) {
            sc_place host = {setup->target->tree, sc_path(arena, *site, path->value->text)};
            /* A snapshot need not record it, and then this machine's copy stands in. */
            if (setup->target->snapshot && sc_open(arena, host.tree, host.path)->is.kind == SC_UNRECORDED)
                host.tree = setup->target->local;
            SC_PUSH(arena, setup->search.loader.opened_first, {host, .global = true});
        }
}

static sc_binding supply(const sc_setup *setup, sc_arena *arena, const sc_name *name)
{
    (void)arena;
    const sc_executor *executor = &setup->executor;
    if ((executor->defined && sc_map_get(executor->defined, name->text)) ||
        (executor->defines && executor->defines(executor->context, name->text)))
        return (sc_binding){.provider = "the executor", .kind = SC_FROM_EXECUTOR};
    if (sc_matches(setup->cache, "supplies", name->text))
        return (sc_binding){.provider = "the JIT that owns the cache", .kind = SC_FROM_EXECUTOR};
    SC_EACH (row, sc_known_windows_libraries.members)
        if (sc_is_windows(&setup->search.loader) && sc_matches(row->value, "symbols", name->text))
            return (sc_binding){.provider = "Windows's runtime (assumed)", .kind = SC_FROM_ASSUMED_LIBRARY};
    sc_name any_version = sc_name_of(name->text, NULL, true);
    if (sc_first_defining(setup->stand_ins, &any_version))
        return (sc_binding){.provider = "the host (assumed)", .kind = SC_FROM_STAND_IN};
    if (setup->python.is_assumed && (sc_starts(name->text, "Py") || sc_starts(name->text, "_Py")))
        return (sc_binding){.provider = "the Python interpreter", .kind = SC_FROM_ASSUMED_PYTHON};
    bool has_driver = setup->search.loader.elsewhere || (setup->assumes_driver && setup->python.loads_it);
    if (has_driver && sc_cuda_of_function(name->text))
        return (sc_binding){.provider = SC_LIBCUDA " (assumed)", .kind = SC_FROM_ASSUMED_LIBRARY};
    return (sc_binding){0};
}

static bool defines_nothing(const char *library, const char *symbol)
{
    (void)library, (void)symbol;
    return false;
}

static bool assume(const sc_setup *setup, sc_arena *arena, sc_assumed *library)
{
    sc_strings of_host = SC_STRINGS("lib[cm].so.6", "libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2",
                                    "libpthread.so.0", "librt.so.1", "ld-linux*");
    const sc_tree *home = setup->python.site.tree;
    bool is_in_wheel = home && home != setup->target->local && home != setup->target->tree;
    const char *name = library->name;
    /* The stand-ins supply the names. */
    if (setup->stand_ins.count && sc_glob_any(of_host, name))
        *library = (sc_assumed){name, SC_OF_OTHER_MACHINE, defines_nothing};
    else if (setup->assumes_driver && sc_is_driver_library(name))
        *library = (sc_assumed){name, SC_OF_DRIVER, sc_driver_library_defines};
    else if (is_in_wheel && sc_is_wheel_library(name, NULL))
        *library = (sc_assumed){name, SC_OF_OTHER_WHEEL};
    else
        return sc_is_windows(&setup->search.loader) &&
               sc_assume_dll(&setup->search.loader, &setup->python, sc_windows_row(arena, name), library);
    return true;
}

static sc_place loaded_by_path(const sc_setup *setup, sc_arena *arena, const char *name)
{
    return sc_loaded_by_package(arena, setup->target, &setup->python, name);
}

static void *address_of(const sc_setup *setup, const char *name)
{
    void *address = sc_map_get(&setup->executor.addresses, name);
    for (const symcheck_loaded *const *load = setup->executor.earlier; !address && load && *load; load++)
        address = sc_loaded_lookup(*load, name);
    return address;
}

static const sc_loader_hooks hooks = {address_of, supply, assume, loaded_by_path};

/* A large library has thousands of needs, and two letters rule most of them out. */
static uint8_t start_of(const char *text)
{
    return (uint8_t)(text[0] * 31 + (text[0] ? text[1] : 0));
}

static void mark_starts(const sc_target *target, uint8_t *starts)
{
    starts[start_of("cu")] = true;
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (pattern, runtime->symbols) {
                starts[start_of(*pattern)] = true;
                if (strcspn(*pattern, "*?[\\") < 2)
                    memset(starts, true, UINT8_MAX + 1);
            }
}

sc_resolution *sc_setup_resolve(sc_arena *arena, sc_setup *setup, sc_modules modules)
{
    planning plan = {arena, setup, .everything = !modules.count};
    sc_machine machine = 0;
    uint8_t starts[UINT8_MAX + 1] = {0};
    mark_starts(setup->target, starts);
    SC_EACH (module, modules) {
        machine = machine ? machine : (*module)->machine;
        setup->cache = setup->cache ? setup->cache : (*module)->cache;
        plan.has_shared_module |= (*module)->file->is.dso != NULL;
        plan.has_program |= (*module)->file->is.kind == SC_PROGRAM;
        const char *site = (*module)->place.path ? sc_site_above(arena, (*module)->place.path) : NULL;
        if (site && (*module)->place.tree == setup->target->tree)
            setup->site_nearby = site;
        if (site && !setup->python.site.tree && (*module)->file->is.dso)
            setup->python.site = (sc_place){(*module)->place.tree, site};
        SC_EACH (need, sc_module_needs(arena, *module))
            if (starts[start_of(*need)])
                SC_PUSH(arena, plan.needs, *need);
    }
    sc_search *search = &setup->search;
    *search = (sc_search){.loader = sc_target_loader(arena, setup->target, machine),
                          .compiler = setup->compiler,
                          .supplies_atexit = !setup->executor.is_foreign,
                          .takes_registrations = !setup->executor.is_symcheck_load,
                          .is_for_guard = setup->executor.is_symcheck_load && setup->executor.is_foreign,
                          .opens_everything = plan.everything,
                          .faults_only = setup->is_in_tree};
    search->loader.hooks = &hooks;
    search->loader.setup = setup;
    SC_PUSH(arena, search->stub_names, SC_LIBCUDA);
    add_entries(&plan);
    SC_EACH (profile, setup->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            SC_EACH (pattern, runtime->files)
                SC_PUSH(arena, search->stub_names, sc_basename(*pattern));
            accept_stubs(arena, setup, runtime);
            add_hosted(&plan, runtime);
        }
    add_driver(&plan);
    add_stand_ins(arena, setup);
    add_hosts(arena, setup);
    sc_python_set_up(arena, setup->target, modules, &setup->python, &search->loader);
    return sc_resolve(arena, search, modules);
}
