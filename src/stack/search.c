/* Builds the search path: from arguments, from a stack's variable, or by the stack's own discovery. */
#include "stack/runtimes.h"
#include "stack/stack.h"

#define STAND_IN "the host (assumed)"

static void add_entry(sc_arena *arena, sc_stack *stack, const char *path, sc_entry entry)
{
    const sc_world *world = stack->world;
    /* A variable belongs to the world, so its paths are the world's. */
    entry.place = entry.variable
                      ? (sc_place){world->tree, *path ? sc_path(arena, world->working_directory, path) : ""}
                      : sc_world_place(arena, world, path);
    entry.typed = path;
    SC_PUSH(arena, stack->search.entries, entry);
}

/* Where no JIT reads the text, a slip in it is simply put right. */
static void add_lenient(sc_arena *arena, sc_stack *stack, const char *typed, sc_entry entry)
{
    sc_repair repair = sc_repair_entry(arena, typed, sc_world_variable(stack->world, "HOME"));
    sc_place place = repair.slip ? sc_world_place(arena, stack->world, typed) : (sc_place){0};
    if (!repair.slip || (*typed && sc_exists(arena, place.tree, place.path))) {
        add_entry(arena, stack, typed, entry);
        return;
    }
    SC_EACH (meant, repair.meant)
        add_entry(arena, stack, *meant, entry);
}

/* Returns whether it has a value. */
static bool add_variable(sc_arena *arena, sc_stack *stack, const char *name)
{
    const char *value = sc_world_variable(stack->world, name);
    sc_entry entry = {.origin = name, .variable = name};
    SC_EACH (profile, stack->world->profiles)
        entry.files_only |= sc_equal((*profile)->variable, name);
    sc_strings parts = sc_split(arena, value && *value ? value : NULL, ":");
    SC_EACH (part, parts)
        (entry.files_only ? add_entry : add_lenient)(arena, stack, *part, entry);
    return parts.count;
}

sc_strings sc_stack_sites(sc_arena *arena, const sc_stack *stack)
{
    sc_strings sites = {0}, active = sc_sites(arena, stack->world);
    if (stack->site.tree == stack->world->tree)
        SC_PUSH(arena, sites, stack->site.path);
    SC_EACH (site, active)
        SC_PUSH(arena, sites, *site);
    SC_EACH (entry, stack->search.entries) {
        const char *site =
            entry->place.tree == stack->world->tree ? sc_site_above(arena, entry->place.path) : NULL;
        if (site)
            sc_add_once(arena, &sites, site);
    }
    return sites;
}

typedef struct planning {
    sc_arena *arena;
    sc_stack *stack;
    sc_strings needs;
    bool everything; /* there are no modules to go by */
    bool has_shared_module;
} planning;

static bool is_needed(const planning *plan, const sc_runtime *runtime)
{
    SC_EACH (need, plan->needs)
        if (sc_glob_any(runtime->symbols, *need))
            return true;
    return plan->everything;
}

static const char *installed(const planning *plan, const sc_runtime *runtime)
{
    sc_choice choice =
        sc_find_runtime(plan->arena, plan->stack->world, runtime, sc_stack_sites(plan->arena, plan->stack));
    return choice.paths.count ? choice.paths.at[0] : NULL;
}

static void add_own_path(const planning *plan, const sc_profile *profile)
{
    sc_stack *stack = plan->stack;
    bool wanted = !stack->scanning;
    SC_EACH (runtime, profile->runtimes)
        wanted = wanted || is_needed(plan, runtime);
    if (!wanted || (profile->variable && add_variable(plan->arena, stack, profile->variable)))
        return;
    SC_EACH (runtime, profile->runtimes) {
        const char *path =
            runtime->from == SC_BY_DISCOVERY && is_needed(plan, runtime) ? installed(plan, runtime) : NULL;
        if (path)
            SC_PUSH(plan->arena, stack->search.entries,
                    {{stack->world->tree, path},
                     path,
                     sc_format(plan->arena, "the %s installation", profile->title),
                     profile->variable,
                     profile->variable != NULL});
    }
}

static void add_entries(const planning *plan)
{
    sc_stack *stack = plan->stack;
    const sc_world *world = stack->world;
    SC_EACH (typed, world->libraries)
        (typed->literal ? add_entry : add_lenient)(plan->arena, stack, typed->text,
                                                   (sc_entry){.origin = "the arguments"});
    SC_EACH (name, world->search_variables)
        add_variable(plan->arena, stack, *name);
    if (world->libraries.count || stack->search.entries.count)
        return;
    SC_EACH (profile, world->profiles)
        if (!world->search_variables.count || sc_contains(world->search_variables, (*profile)->variable))
            add_own_path(plan, *profile);
}

static bool is_listed(const sc_stack *stack, const sc_runtime *runtime)
{
    SC_EACH (entry, stack->search.entries)
        if (sc_is_file_of(runtime, entry->place.path))
            return true;
    return false;
}

static void add_hosted(const planning *plan, const sc_runtime *runtime)
{
    sc_loader *loader = &plan->stack->search.loader;
    if (runtime->from != SC_BY_HOST || !loader->host.count || loader->this_process ||
        !is_needed(plan, runtime) || is_listed(plan->stack, runtime))
        return;
    const char *path = installed(plan, runtime);
    if (!path)
        return;
    SC_PUSH(plan->arena, loader->host, path);
    /* Being loaded, it also meets a DT_NEEDED of its name. */
    if (plan->has_shared_module || plan->stack->world->libraries.count)
        SC_PUSH(plan->arena, loader->package_directories, {loader->tree, sc_dirname(plan->arena, path)});
}

/* Whether the user has put a libcuda in the way, as opposed to the one that this machine happens to have. */
static bool has_chosen_libcuda(sc_arena *arena, const sc_search *search)
{
    SC_EACH (entry, search->entries)
        if (sc_starts(sc_basename(entry->place.path), "libcuda.so") ||
            sc_exists(arena, entry->place.tree, sc_path(arena, entry->place.path, SC_LIBCUDA)))
            return true;
    sc_candidate found;
    const sc_file *file = sc_locate(arena, &search->loader, NULL, SC_LIBCUDA, &found);
    return sc_equal(found.rule, "LD_LIBRARY_PATH") && !sc_is_stub(search, found.place.path, file);
}

static void add_driver(const planning *plan)
{
    sc_stack *stack = plan->stack;
    const sc_driver *driver = &stack->world->driver;
    stack->assumes_driver =
        stack->surveying || (!driver->probed && (stack->scanning || sc_world_has_device(stack->world)));
    if (driver->stated && !has_chosen_libcuda(plan->arena, &stack->search))
        stack->search.loader.elsewhere = SC_LIBCUDA;
    bool calls_driver = false;
    SC_EACH (need, plan->needs)
        calls_driver |= sc_is_driver_function(*need);
    /* A host that launches kernels has loaded the driver. */
    if (calls_driver && (driver->probed || driver->stated) && stack->search.loader.host.count)
        SC_PUSH(plan->arena, stack->search.loader.host, SC_LIBCUDA);
}

/* glibc and libstdc++ have nearly the same names on every architecture. */
static void add_stand_ins(sc_arena *arena, sc_stack *stack)
{
    const sc_world *world = stack->world;
    sc_candidate found;
    if (stack->search.loader.abi->machine == SC_NATIVE_MACHINE || world->tree != world->local ||
        sc_locate(arena, &stack->search.loader, NULL, SC_LIBC, &found))
        return;
    sc_loader native = sc_world_loader(arena, world, 0);
    stack->stand_ins = sc_process_host(sc_process_new(arena, sc_copy(arena, &native, sizeof native), 0));
}

void sc_report_stand_ins(symcheck_report *report, const sc_stack *stack)
{
    sc_strings names = {0};
    SC_EACH (need, report->needs)
        if (stack->stand_ins.count && sc_equal(need->shown.provider, STAND_IN))
            SC_PUSH(report->arena, names, need->shown.name);
    if (!names.count)
        return;
    sc_finding *finding =
        sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_WARNING, SC_LIBC,
                      "the host libraries for %s were taken to have what this machine's have",
                      stack->search.loader.abi->name);
    finding->symbols = names;
    finding->shown.cause = "there is no libc for that architecture here";
    finding->shown.fix = "give that machine's files with --sysroot, or a snapshot of it with --target";
}

static const char *supply(void *context, sc_arena *arena, const sc_name *name)
{
    (void)arena;
    const sc_stack *stack = context;
    if ((stack->defined && sc_map_get(stack->defined, name->text)) ||
        (stack->defines && stack->defines(stack->context, name->text)))
        return "the executor";
    sc_name any_version = sc_name_of(name->text, NULL, true);
    if (sc_first_defining(stack->stand_ins, &any_version))
        return STAND_IN;
    if (stack->is_python && (sc_starts(name->text, "Py") || sc_starts(name->text, "_Py")))
        return "the Python interpreter";
    return stack->search.loader.elsewhere && sc_is_driver_function(name->text) ? SC_LIBCUDA " (assumed)"
                                                                               : NULL;
}

static bool assume(void *context, sc_assumed *library)
{
    const sc_stack *stack = context;
    static const char *of_host[] = {"lib[cm].so.6",    "libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2",
                                    "libpthread.so.0", "librt.so.1",     "ld-linux*"};
    if (stack->stand_ins.count && sc_glob_any((sc_strings){of_host, SC_COUNT(of_host), 0}, library->name)) {
        *library =
            (sc_assumed){library->name, "",
                         "there is none for that architecture here; --sysroot gives that machine's files",
                         .expected = true};
        return true;
    }
    bool libcuda = sc_starts(library->name, "libcuda.so");
    if (!stack->assumes_driver ||
        (!libcuda && !sc_starts(library->name, "libnvidia-") && !sc_starts(library->name, "libnvcuvid.so")))
        return stack->site.tree && sc_python_may_lack(stack, library);
    *library = (sc_assumed){library->name, libcuda ? "cu[A-Z]*" : "[cnN][uv]*",
                            "it belongs to the NVIDIA driver, which a build machine need not have",
                            .expected = true, .is_driver = true};
    return true;
}

static void add_python(sc_arena *arena, sc_stack *stack, sc_modules modules)
{
    sc_places *directories = &stack->search.loader.package_directories;
    SC_EACH (module, modules)
        stack->is_extension |= stack->search.loader.host.count && sc_is_extension(arena, *module);
    stack->is_python = stack->is_extension || stack->site.tree;
    if (!stack->site.tree)
        return;
    /* A package opens its plain libraries itself, in an order that works; Python opens an extension cold. */
    if (!stack->is_extension)
        SC_EACH (directory, stack->siblings)
            SC_PUSH(arena, *directories, *directory);
    SC_EACH (directory, *stack->packaged)
        SC_PUSH(arena, *directories, *directory);
    sc_strings sites =
        stack->site.tree != stack->world->tree ? sc_sites(arena, stack->world) : (sc_strings){0};
    SC_EACH (site, sites)
        sc_add_package_directories(arena, (sc_place){stack->world->tree, *site}, directories);
}

/* A large library has thousands of needs, and two letters rule most of them out. */
static uint8_t start_of(const char *text)
{
    return (uint8_t)(text[0] * 31 + (text[0] ? text[1] : 0));
}

static void mark_starts(const sc_world *world, uint8_t *starts)
{
    starts[start_of("cu")] = true;
    SC_EACH (profile, world->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (pattern, runtime->symbols) {
                starts[start_of(*pattern)] = true;
                if (strcspn(*pattern, "*?[\\") < 2)
                    memset(starts, true, UINT8_MAX + 1);
            }
}

sc_resolution *sc_stack_resolve(sc_arena *arena, sc_stack *stack, sc_modules modules)
{
    planning plan = {arena, stack, .everything = !modules.count};
    sc_machine machine = 0;
    uint8_t starts[UINT8_MAX + 1] = {0};
    mark_starts(stack->world, starts);
    SC_EACH (module, modules) {
        machine = machine ? machine : (*module)->machine;
        plan.has_shared_module |= (*module)->file->is.dso != NULL;
        sc_strings needs = sc_module_needs(arena, *module);

        SC_EACH (need, needs)
            if (starts[start_of(*need)])
                SC_PUSH(arena, plan.needs, *need);
    }
    sc_search *search = &stack->search;
    *search = (sc_search){.loader = sc_world_loader(arena, stack->world, machine),
                          .compiler = stack->compiler,
                          .supplies_atexit = !stack->foreign_linker,
                          .opens_everything = plan.everything,
                          .faults_only = stack->faults_only};
    search->loader.supplier = supply;
    search->loader.assume = assume;
    search->loader.context = stack;
    SC_PUSH(arena, search->stub_names, SC_LIBCUDA);
    add_entries(&plan);
    SC_EACH (profile, stack->world->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            SC_EACH (pattern, runtime->files)
                SC_PUSH(arena, search->stub_names, sc_basename(*pattern));
            add_hosted(&plan, runtime);
        }
    add_driver(&plan);
    add_stand_ins(arena, stack);
    add_python(arena, stack, modules);
    return sc_resolve(arena, search, modules);
}
