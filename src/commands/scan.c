/* Every ELF file of a tree. All are resolved; the search for a cause then runs once for each kind of failure.
 */
#include "base/parallel.h"
#include "commands/inventory.h"
#include "commands/modules.h"
#include "cuda/judge.h"
#include "format/file_names.h"
#include "report/group.h"
#include "target/runtimes.h"

typedef struct result {
    const sc_file *file; /* NULL if it is nothing to check */
    const char *trouble; /* equal for files with the same findings; NULL for none */
    sc_strings served;   /* the libraries that it loads, if it loads */
    bool is_extension;
    symcheck_report *report;
    size_t own_findings; /* those after them hold for all that are alike */
    sc_strings alike;    /* the files that it stands for, itself first */
} result;

typedef struct scan {
    const char *const *paths;
    void (*progress)(void *context, size_t done, size_t total);
    void *context;
    pthread_mutex_t lock;
    size_t done;

    sc_command *command;
    sc_items items;
    sc_map packaged; /* site to its sc_places */
    sc_target *target;
    result *results;
    SC_VEC(size_t) troubled;
} scan;

typedef struct task {
    scan *all;
    const sc_item *item;
    result *out;
    bool explains;
    sc_arena *keep;
    symcheck_report *report;
    const sc_resolution *resolution;
    const char *trouble;
} task;

static const char *trouble_of(sc_arena *arena, const sc_resolution *resolution)
{
    sc_strings parts = sc_map_keys(arena, &resolution->failures);
    const sc_opening *opening = resolution->outcomes[0].opening;
    if (opening) {
        SC_EACH (fault, opening->faults)
            if (fault->from || fault->kind == SC_BAD_LIBRARY)
                sc_add_once(arena, &parts,
                            fault->from ? sc_file_key(arena, fault->from->file) : fault->bad.place.path);
        SC_EACH (assumed, opening->assumed)
            sc_add_once(arena, &parts, assumed->name);
        SC_EACH (library, opening->closure)
            if (*library != opening->root &&
                sc_is_stub(resolution->search, (*library)->place.path, (*library)->file))
                SC_PUSH(arena, parts, (*library)->place.path);
    }
    return parts.count ? sc_join(arena, parts, "\n") : NULL;
}

/* An object is an input to some later link, unless it calls a JIT's runtime. */
static bool is_jit_module(sc_arena *arena, const sc_target *target, const sc_module *module)
{
    sc_strings needs = sc_module_needs(arena, module);
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (need, needs)
                if (sc_glob_any(runtime->symbols, *need))
                    return true;
    return false;
}

static void keep_result(void *context)
{
    const task *job = context;
    result *out = job->out;
    out->report = out->report ? out->report : sc_report_in(job->keep);
    out->report->arena = job->keep;
    SC_EACH (finding, job->report->findings)
        sc_report_adopt(out->report, *finding);
    if (job->explains)
        return;
    out->own_findings = out->report->findings.count;
    sc_report_adopt_facts(out->report, job->report);
    out->trouble = sc_dup(job->keep, job->trouble);
    const sc_opening *opening = job->resolution ? job->resolution->outcomes[0].opening : NULL;
    if (opening && opening->usable)
        SC_EACH (library, opening->closure)
            if (*library != opening->root)
                SC_PUSH(job->keep, out->served, sc_file_key(job->keep, (*library)->file));
}

static void report_unloadable(symcheck_report *report, const sc_item *item, const sc_contents *is)
{
    bool fails = is->kind != SC_DANGLING && is->kind != SC_UNREADABLE && is->kind != SC_FOREIGN &&
                 (is->kind != SC_OTHER || item->site.tree);
    sc_code code = is->kind == SC_UNREADABLE || is->kind == SC_FOREIGN ? SC_NOT_CHECKED : SC_LIBRARY_UNUSABLE;
    symcheck_severity mild = is->kind == SC_FOREIGN ? SYMCHECK_NOTE : SYMCHECK_WARNING;
    sc_finding *finding = sc_report_add(report, is->kind == SC_TOO_LARGE ? SC_LIMIT_EXCEEDED : code,
                                        fails ? SYMCHECK_ERROR : mild, item->name, "%s %s", item->name,
                                        sc_describe(report->arena, is));
    finding->shown.fix = sc_remedy(is);
    finding->fold = fails ? NULL : sc_kind_name(is->kind);
}

static void note_on_demand(symcheck_report *report, const char *name)
{
    sc_finding *finding =
        sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_NOTE, name, "%s would not load here", name);
    finding->shown.cause = "its package ships it for other set-ups, and opens it only where it fits";
    finding->shown.fix = "if you use it, check it by itself to see what it lacks";
    finding->fold = finding->shown.cause;
}

/* Only the misses: a whole environment's bindings are millions. */
static void record_misses(symcheck_report *report, const sc_outcome *outcome)
{
    sc_module_report *module =
        sc_copy(report->arena,
                &(sc_module_report){.path = outcome->module->name,
                                    .kind = sc_kind_name(outcome->module->file->is.kind)},
                sizeof *module);
    SC_EACH (binding, outcome->bindings)
        if (!binding->provider)
            SC_PUSH(report->arena, report->needs,
                    {{module->path, binding->name, binding->version, NULL}, sc_when(false)});
    if (outcome->opening)
        SC_EACH (fault, outcome->opening->faults)
            if (fault->kind == SC_NO_SYMBOL && fault->needer == outcome->opening->root)
                SC_PUSH(report->arena, report->needs,
                        {{module->path, fault->name, fault->version, NULL}, sc_when(fault->at_call)});
    module->need_count = report->needs.count;
    SC_PUSH(report->arena, report->modules, module);
}

static void check_launch(const sc_command *command, sc_diagnosis *diagnosis, const sc_module *module)
{
    sc_setup *setup = diagnosis->context;
    sc_device_code code = sc_device_code_of(diagnosis->arena, module);
    /* Each file gets a probe of its own, so that one which ends the driver spoils no other's answer. */
    if (code.bundles.count && (command->settings->flags & SYMCHECK_LOAD_IMAGES) &&
        !setup->target->driver.crash) {
        setup->target = sc_copy(diagnosis->arena, setup->target, sizeof(sc_target));
        sc_probe_driver(diagnosis->arena, command, setup->target, &code, 1);
        if (setup->target->driver.crash)
            sc_check_driver(diagnosis, SYMCHECK_ERROR);
    }
    const sc_target *target = setup->target;
    sc_examine_device_code(diagnosis->arena, target, &code);
    diagnosis->report->modules.at[0]->images = sc_list_images(diagnosis->arena, &code);
    if (sc_check_device_code(diagnosis->report, target, &code, 0))
        sc_check_driver_library(diagnosis, SC_PTX_COMPILER, SYMCHECK_ERROR, "it needs to compile PTX");
    /* A runtime is judged where a module uses it: an environment may hold a flavour that is never loaded. */
    if (!sc_flavour_of(module->place.path) || !sc_floor_of(target, module->place.path, module->file))
        sc_check_floors(diagnosis);
}

static void check_module(task *job, sc_module *module)
{
    sc_arena *arena = job->report->arena;
    sc_target *target = job->all->target;
    sc_setup *setup = SC_NEW(arena, sc_setup);
    *setup = sc_command_setup(job->all->command, target);
    setup->scanning = true;
    setup->faults_only = !job->explains;
    setup->site = job->item->site;
    setup->packaged = setup->site.tree ? sc_map_get(&job->all->packaged, setup->site.path) : NULL;
    setup->siblings = job->item->siblings ? *job->item->siblings : (sc_places){0};
    sc_modules modules = {0};
    SC_PUSH(arena, modules, module);
    sc_resolution *resolution = sc_setup_resolve(arena, setup, modules);
    sc_diagnosis diagnosis = sc_setup_diagnosis(job->report, setup, resolution);
    job->resolution = resolution;
    if (job->explains) {
        sc_report_bindings(job->report, resolution);
        sc_diagnose(&diagnosis);
        return;
    }
    job->out->is_extension = setup->is_extension;
    job->trouble = trouble_of(arena, resolution);
    record_misses(job->report, &resolution->outcomes[0]);
    if (resolution->failures.count && setup->site.tree && sc_is_loaded_on_demand(module->place.path)) {
        note_on_demand(job->report, module->name);
        job->trouble = NULL;
    }
    if (sc_target_has_device(target))
        check_launch(job->all->command, &diagnosis, module);
}

static void check_item(sc_arena *scratch, void *context)
{
    task *job = context;
    const sc_item *item = job->item;
    bool named_so = sc_is_library_name(sc_basename(item->name));
    if (!named_so && !sc_may_be_elf(scratch, item->place))
        return;
    sc_module module = {.name = item->name,
                        .place = item->place,
                        .file = sc_open(scratch, item->place.tree, item->place.path)};
    sc_contents is = module.file->is;
    job->report = sc_report_in(scratch);
    /* Without that machine's libraries, every name would be missing. */
    if (is.machine && is.machine != EM_CUDA && is.machine != SC_NATIVE_MACHINE && !job->all->target->root &&
        !job->all->target->snapshot)
        is = (sc_contents){.kind = SC_FOREIGN, .detail = sc_machine_name(scratch, is.machine)};
    if (is.kind < SC_DEBUG_INFO ? is.kind != SC_LINKER_SCRIPT
                                : is.kind == SC_OTHER && sc_ends(item->name, ".so")) {
        report_unloadable(job->report, item, &is);
    } else if (is.dso || is.kind == SC_RELOCATABLE ||
               (is.kind == SC_CUBIN && sc_target_has_device(job->all->target))) {
        const char *problem = sc_module_read(scratch, sc_orc_compiler(&job->all->command->link), &module);
        if (problem || (is.kind == SC_RELOCATABLE && !is_jit_module(scratch, job->all->target, &module)))
            return;
        check_module(job, &module);
        job->out->file = module.file;
    }
    sc_guard_for(scratch, job->keep, keep_result, job);
}

static void resolve_one(sc_arena *arena, void *context, size_t index)
{
    scan *all = context;
    sc_with_scratch(arena, check_item,
                    &(task){all, &all->items.at[index], &all->results[index], false, .keep = arena});
    if (!all->progress)
        return;
    pthread_mutex_lock(&all->lock);
    all->progress(all->context, ++all->done, all->items.count);
    pthread_mutex_unlock(&all->lock);
}

static void explain_one(sc_arena *arena, void *context, size_t index)
{
    scan *all = context;
    index = all->troubled.at[index];
    sc_with_scratch(arena, check_item,
                    &(task){all, &all->items.at[index], &all->results[index], true, .keep = arena});
}

/* A library that others load may take names from them, or be found a dependency through their DT_RPATH. */
static void group_troubles(sc_arena *arena, scan *all)
{
    sc_map served = {0}, first = {0};
    all->troubled = (__typeof__(all->troubled)){0};
    for (size_t i = 0; i < all->items.count; i++)
        SC_EACH (key, all->results[i].served)
            sc_map_add(arena, &served, *key, key);
    for (size_t i = 0; i < all->items.count; i++) {
        result *own = &all->results[i];
        if (own->trouble && !own->is_extension && sc_map_get(&served, sc_file_key(arena, own->file))) {
            own->report->needs.count = own->report->modules.at[0]->need_count = 0;
        } else if (own->trouble) {
            if (sc_map_add(arena, &first, own->trouble, own))
                SC_PUSH(arena, all->troubled, i);
            result *leader = sc_map_get(&first, own->trouble);
            SC_PUSH(arena, leader->alike, all->items.at[i].name);
        }
    }
}

static void gather(symcheck_report *report, const scan *all)
{
    sc_arena *arena = report->arena;
    sc_map folds = {0};
    for (size_t i = 0; i < all->items.count; i++) {
        const result *own = &all->results[i];
        if (!own->report)
            continue;
        SC_EACH (module, own->report->modules) {
            (*module)->first_need = report->needs.count;
            SC_PUSH(arena, report->modules, *module);
        }
        SC_EACH (need, own->report->needs)
            SC_PUSH(arena, report->needs, *need);
        SC_EACH (finding, own->report->findings) {
            bool of_link = (size_t)(finding - own->report->findings.at) >= own->own_findings;
            if (!sc_finding_is(*finding, SC_LINK_FRAGILE))
                sc_fold(report, &folds, *finding,
                        of_link ? own->alike : (sc_strings){&all->items.at[i].name, 1, 1});
        }
    }
    sc_fold_finish(report, &folds);
    if (!report->modules.count && !report->findings.count)
        sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_WARNING, all->paths[0],
                      "no shared object, program or JIT module was found")
            ->shown.fix = "name a directory that holds some; `symcheck check` takes any object";
    report->summary = sc_format(arena, "%s checked", sc_counted(arena, report->modules.count, "ELF file"));
}

static void scan_target(symcheck_report *report, sc_target *target, void *context)
{
    scan *all = context;
    sc_arena *arena = report->arena;
    sc_sites(arena, target);
    all->target = target;
    all->done = 0;
    all->results = sc_alloc(arena, all->items.count, sizeof *all->results);
    sc_parallel(arena, all->items.count, resolve_one, all);
    group_troubles(arena, all);
    sc_parallel(arena, all->troubled.count, explain_one, all);
    gather(report, all);
    sc_report_mistyped(report, target);
    if (!target->driver.probed)
        return;
    sc_setup setup = {.target = target, .surveying = true};
    sc_diagnosis diagnosis =
        sc_setup_diagnosis(report, &setup, sc_setup_resolve(arena, &setup, (sc_modules){0}));
    sc_check_driver(&diagnosis, target->snapshot ? SYMCHECK_WARNING : SYMCHECK_ERROR);
}

static void run(sc_command *command, void *context)
{
    scan *all = context;
    all->command = command;
    if (!all->paths || !*all->paths)
        sc_report_bad_input(command->report, "the scan", "no path was given");

    for (const char *const *path = all->paths; path && *path; path++) {
        sc_place place = sc_target_place(command->arena, &command->target, *path);
        place.path = sc_normalize(command->arena, strstr(place.path, "..")
                                                      ? sc_real_path(command->arena, place.tree, place.path)
                                                      : place.path);
        sc_take_inventory(command->report, place, sc_dup(command->arena, *path), &all->items);
    }
    if (command->report->bad_input)
        return;
    SC_EACH (item, all->items)
        if (item->site.tree && !sc_map_get(&all->packaged, item->site.path)) {
            sc_places *directories = SC_NEW(command->arena, sc_places);
            sc_add_package_directories(command->arena, item->site, directories);
            sc_map_set(command->arena, &all->packaged, item->site.path, directories);
        }
    sc_probe_driver(command->arena, command, &command->target, NULL, 0);
    sc_for_each_target(command, scan_target, all);
}

symcheck_report *symcheck_scan(symcheck_target *settings, const char *const *paths,
                               void (*progress)(void *context, size_t done, size_t total), void *context)
{
    scan all = {paths, progress, context, .lock = PTHREAD_MUTEX_INITIALIZER};
    return sc_run_command(settings, run, &all);
}
