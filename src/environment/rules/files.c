#include "environment/rules/rules.h"

#include "core/format/file_names.h"
#include "core/os/parallel.h"

/* Each file is resolved in the first pass. One that fails by itself waits for the last, when it may have a
 * host; so does one that needs LLVM, which may have to be forked for. */
typedef struct checker {
    sc_model *model;
    sc_file_rule *rules;
    sc_progress progress;
    bool is_last;
    pthread_mutex_t lock; /* over `done` */
    size_t done;
} checker;

/* The check of one file. All but what `keep_result` copies goes away with it. */
typedef struct file_check {
    const checker *all;
    sc_native_file *file;
    sc_arena *keep, *scratch;
    symcheck_report *report;
    sc_job job;
} file_check;

static void keep_opening(const file_check *check, const sc_opening *opening)
{
    sc_native_file *file = check->file;
    file->closure.count = file->missing_libraries.count = file->missing_symbols.count = 0;
    SC_EACH (at, opening->closure) {
        const sc_library *library = *at;
        bool has_versions = library->dso->defines_versions && !library->from_start;
        if (library != opening->root)
            SC_PUSH(check->keep, file->closure,
                    {library->file,
                     {library->place.tree, has_versions ? sc_dup(check->keep, library->place.path) : NULL}});
    }
    SC_EACH (fault, opening->faults) {
        if (fault->kind == SC_NO_LIBRARY)
            SC_PUSH(check->keep, file->missing_libraries, sc_dup(check->keep, fault->name));
        else if (fault->kind == SC_NO_SYMBOL)
            SC_PUSH(check->keep, file->missing_symbols,
                    sc_name_of(sc_dup(check->keep, fault->name), sc_dup(check->keep, fault->version), false));
    }
}

static void keep_result(file_check *check)
{
    sc_native_file *file = check->file;
    file->device = (sc_device_verdict){.fatbins = check->job.device.fatbins,
                                       .fitting = sc_dup_all(check->keep, check->job.device.fitting)};
    if (check->job.only_summarises && check->job.codes)
        file->device_needs = sc_keep_device_needs(check->keep, &check->job);
    file->report = sc_report_in(check->keep);
    sc_report_adopt_findings(file->report, check->report);
    sc_report_adopt_modules(file->report, check->report);
}

static bool calls_jit_runtime(sc_arena *arena, const sc_target *target, const sc_module *module)
{
    sc_strings needs = sc_module_needs(arena, module);
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            SC_EACH (need, needs)
                if (sc_glob_any(runtime->symbols, *need))
                    return true;
    return false;
}

/* A package's IR and start files are input for some later link, and so are the system's. */
static bool is_packaged(sc_arena *arena, const sc_model *model, const sc_item *item)
{
    return !item->is_named && (item->site.tree || sc_starts(item->place.path, "/usr/lib") ||
                               sc_owners_of(arena, model->target->catalogs, item->place, NULL));
}

/* Each file gets a probe of its own, so that one which ends the driver spoils no other's answer. */
static void load_images(sc_arena *arena, file_check *check)
{
    sc_job *job = &check->job;
    sc_read_device_code(arena, job);
    if (!job->codes->bundles.count || job->setup.target->driver.crash)
        return;
    job->setup.target = sc_copy(arena, job->setup.target, sizeof(sc_target));
    sc_probe_driver(arena, job->command, job->setup.target, job->codes, 1);
    if (job->setup.target->driver.crash)
        sc_check_machine(check->report, job, SC_FAILS);
}

static const char *only_site(const sc_model *model)
{
    const sc_place *site = model->environments.count == 1 ? &model->environments.at[0]->is->site : NULL;
    return site && site->tree == model->target->tree ? site->path : NULL;
}

static void check_module(sc_arena *arena, file_check *check, const sc_module *module)
{
    const sc_model *model = check->all->model;
    sc_native_file *file = check->file;
    sc_job *job = &check->job;
    *job = sc_job_on(model->command, model->target, (sc_modules){SC_COPY(arena, module), 1, 1});
    job->only_summarises = model->memory;
    job->setup.is_in_tree = true;
    job->setup.python.site = module->file->is.dso ? file->item->site : (sc_place){0};
    job->setup.host = file->host;
    job->setup.site_nearby = only_site(model);
    sc_resolve_job(arena, job);
    const sc_opening *opening = job->resolution->outcomes[0].opening;
    file->file = module->file;
    file->is_extension = job->setup.python.is_extension;
    file->loads = opening ? !opening->faults.count : !job->resolution->failures.count;
    if (opening && !check->all->is_last)
        keep_opening(check, opening);
    if (opening && !check->all->is_last && !file->loads) {
        file->stage = SC_WAITS_FOR_HOST;
        return;
    }
    if (model->command->settings->flags & SYMCHECK_LOAD_IMAGES)
        load_images(arena, check);
    sc_run_pipeline(check->report, job);
    const sc_dso *dso = job->codes ? module->file->is.dso : NULL;
    file->uses_gpu = dso && (job->codes->bundles.count || sc_links_with_gpu(dso));
    if (file->is_plugin)
        sc_report_add(check->report, &sc_cause_plugin_of_host, SC_HARMLESS, module->name,
                      SC_FACTS({"host", file->host.path}, {"files", .list = sc_list_of(arena, module->name)}))
            ->origin = file->host.path;
    check->all->rules(check->report, model, file);
}

/* By its name and its first bytes. A static library or bitcode that a scan merely meets is input for a
 * linker. */
static bool may_be_module(sc_arena *arena, const sc_model *model, const sc_item *item)
{
    if (item->is_named || item->is_gone)
        return true;
    if (sc_is_named_as_link_input(item->name))
        return false;
    if (sc_ends(item->name, ".ll"))
        return !is_packaged(arena, model, item);
    return sc_is_named_as_module(sc_basename(item->name)) ||
           (sc_ends(item->name, ".exe") && !item->site.tree) || sc_may_be_elf(arena, item->place);
}

/* Packages for one system often carry files for the other, and so does Linux itself, for Wine and Mono. */
static bool is_for_other_system(const sc_model *model, const sc_native_file *file)
{
    const sc_item *item = file->item;
    bool is_for_windows = sc_is_named_for_windows(item->place.path);
    if (item->is_named || (!is_for_windows && !sc_is_library_name(item->place.path)))
        return false;
    if (file->environment)
        return file->environment->is_windows != is_for_windows;
    if (model->target->root)
        return !(model->target->machine & SC_WINDOWS) == is_for_windows;
    return is_for_windows &&
           (sc_starts(item->place.path, "/usr/") || strstr(item->place.path, "/lib/python"));
}

static bool is_left_alone(const sc_model *model, const sc_item *item, sc_kind kind, bool packaged)
{
    bool is_named_so = item->is_named || item->is_gone || sc_is_named_as_module(sc_basename(item->name));
    /* A package may give such a name to a file of another kind. */
    bool is_other =
        kind == SC_OTHER &&
        (!is_named_so || (packaged && !sc_ends(item->name, ".so") && !sc_is_dll_name(item->name)));
    /* Windows runs 32-bit programs too, and .NET's files are marked so whatever they run on. */
    if (kind == SC_FOREIGN && !item->is_named && sc_ends(item->name, ".exe"))
        return true;
    return kind == SC_LINKER_SCRIPT || kind == SC_DEBUG_INFO || kind == SC_ZIP || is_other ||
           (!is_named_so && kind == SC_MISSING) ||
           (packaged && sc_is_device_code(kind) && !sc_target_has_device(model->target));
}

static void check_file(void *context)
{
    file_check *check = context;
    sc_arena *scratch = check->scratch;
    const sc_model *model = check->all->model;
    const sc_target *target = model->target;
    sc_native_file *file = check->file;
    const sc_item *item = file->item;
    if (!may_be_module(scratch, model, item) || is_for_other_system(model, file))
        return;
    const sc_value *cache = item->site.tree ? NULL : sc_cache_of(scratch, target, item->place);
    if (cache && !item->is_named && !sc_cache_loads(cache, item->place.path))
        return;
    file->cache = cache;
    sc_module module = {.name = item->name,
                        .place = item->place,
                        .file = sc_open(scratch, item->place.tree, item->place.path),
                        .stands_alone = item->is_named || cache,
                        .cache = cache};
    sc_contents is = module.file->is;
    /* Without that machine's libraries, every name would be missing. */
    if (is.machine && is.machine != EM_CUDA && is.machine != SC_NATIVE_MACHINE &&
        is.machine != SC_WINDOWS_X86_64 && !target->root && !target->snapshot)
        is = (sc_contents){.kind = SC_FOREIGN, .detail = sc_machine_name(scratch, is.machine)};
    bool packaged = !is.dso && is_packaged(scratch, model, item);
    if (is_left_alone(model, item, is.kind, packaged))
        return;
    if (!is.dso && is.kind > SC_OTHER && !sc_is_device_code(is.kind) && !check->all->is_last) {
        file->stage = SC_WAITS_FOR_LLVM;
        return;
    }

    if (item->site.tree && !file->package)
        file->package = sc_package_of(scratch, target->catalogs, item->place, item->site.path);
    file->foreign_machine = is.kind == SC_FOREIGN ? module.file->is.machine : 0;
    check->report = sc_report_in(scratch);
    const char *problem = is.kind > SC_OTHER ? sc_read_module(scratch, model->command, &module) : NULL;
    if (packaged && is.kind == SC_RELOCATABLE && !problem && !calls_jit_runtime(scratch, target, &module))
        return;
    if (is.kind <= SC_OTHER || problem)
        sc_report_unloadable(check->report, model, file, &is, problem, packaged);
    else
        check_module(scratch, check, &module);
    keep_result(check);
}

static void report_change(const file_check *check)
{
    sc_native_file *file = check->file;
    sc_strings paths = sc_changed_paths(check->keep, file->item->place.tree);
    bool is_own = !paths.count || sc_contains(paths, file->item->place.path);
    *file = (sc_native_file){file->item, file->environment, file->package, sc_report_in(check->keep)};
    sc_finding *finding =
        sc_report_add(file->report, &sc_cause_file_changed_meanwhile, SC_FAILS,
                      is_own ? file->item->place.path : paths.at[0],
                      SC_FACTS({"files", .list = sc_list_of(check->keep, file->item->name)}));
    finding->origin = finding->subject;
    finding->fault = SC_REGARDLESS;
}

static void try_file(const checker *all, sc_native_file *file, sc_arena *keep)
{
    file->stage = SC_CHECKED;
    file_check check = {all, file, keep, sc_scratch(keep)};
    const char *failure = sc_guard(keep, check_file, &check);
    sc_arena_release(check.scratch);
    /* Two large files may not fit into the address space at once. */
    if (failure == sc_out_of_memory && keep != all->model->arena)
        file->stage = SC_WAITS_FOR_ROOM;
    else if (failure == sc_file_changed)
        report_change(&check);
    else if (failure)
        sc_fail(keep, failure);
}

static void check_beside_others(sc_arena *arena, void *context, size_t index)
{
    checker *all = context;
    sc_native_file *file = &all->model->files.at[index];
    if (!all->is_last || file->stage == SC_WAITS_FOR_HOST)
        try_file(all, file, arena);
    if (all->is_last || !all->progress.report)
        return;
    pthread_mutex_lock(&all->lock);
    all->progress.report(all->progress.context, ++all->done, all->model->files.count);
    pthread_mutex_unlock(&all->lock);
}

static void run_pass(checker *all)
{
    sc_parallel(all->model->arena, all->model->files.count, check_beside_others, all);
    SC_EACH (file, all->model->files)
        if (file->stage == SC_WAITS_FOR_ROOM || (all->is_last && file->stage != SC_CHECKED))
            try_file(all, file, all->model->arena);
}

void sc_check_files(sc_model *model, sc_file_rule *rules, sc_progress progress)
{
    sc_arena *arena = model->arena;
    checker all = {model, rules, progress, .lock = PTHREAD_MUTEX_INITIALIZER};
    run_pass(&all);
    sc_find_hosts(arena, model->files);
    all.is_last = true;
    run_pass(&all);

    /* From here on, findings grow in this thread's arena. */
    SC_EACH (file, model->files)
        if (file->report) {
            file->report->arena = arena;
            SC_EACH (finding, file->report->findings)
                (*finding)->arena = arena;
        }
}
