#include "sources/snapshot/snapshot.h"

#include "check/diagnose/diagnosers.h"
#include "check/rules/rules.h"
#include "core/format/file_names.h"
#include "core/format/readers.h"
#include "core/loader/open.h"
#include "core/report/writers.h"

/* Keeps a directory such as a conda environment's lib from making the snapshot huge. */
enum { MOST_OPTIONAL_SYMBOLS = 300000 };

typedef struct recording {
    sc_arena *arena;
    sc_target *target;
    sc_process *process;
    sc_diagnosis diagnosis;
    size_t symbols;
} recording;

static void open_file(recording *job, const char *path)
{
    const sc_file *file = sc_open(job->arena, job->target->tree, path);
    if (file->is.kind != SC_SHARED || file->is.machine != job->process->loader->abi->machine)
        return;
    job->symbols += sc_dso_symbol_count(file->is.dso);
    sc_process_open(job->process, (sc_place){job->target->tree, path}, file, SC_KEEP_LOCAL);
}

static void open_by_name(recording *job, const char *name)
{
    sc_candidate found;
    const sc_file *file = sc_locate(job->arena, job->process->loader, NULL, name, &found);
    if (!found.rule)
        return;
    open_file(job, found.place.path);
    sc_other_copies(&job->diagnosis, NULL, name, file);
}

static void open_usual(recording *job)
{
    static const char *const names[] = {
        "libdl.so.2",      "libpthread.so.0", "librt.so.1",
        "libutil.so.1",    "libz.so.1",       SC_LIBCUDA,
        "libcudart.so.12", "libcudart.so.13", "libnvidia-ptxjitcompiler.so.1"};
    SC_EACH (row, sc_known_system_libraries.members)
        if (sc_get(row->value, "library"))
            open_by_name(job, sc_get_text(row->value, "library"));
    sc_arena *arena = job->arena;
    SC_EACH (name, SC_ALL(names))
        open_by_name(job, *name);
    sc_check_driver_library(&job->diagnosis, SC_PTX_COMPILER, SC_HARMLESS, NULL);
    SC_EACH (profile, job->target->profiles)
        SC_EACH (runtime, (*profile)->runtimes) {
            sc_choice choice =
                sc_find_runtime(arena, job->target, runtime, sc_setup_sites(arena, job->diagnosis.setup));
            SC_EACH (path, choice.paths) {
                open_file(job, *path);
                sc_release_of(arena, *profile, (sc_place){job->target->tree, *path});
            }
        }
    sc_packages_in(arena, job->target->tree, sc_sites(arena, job->target));
    sc_interpreter python = sc_interpreter_of_target(arena, job->target);
    if (python.file)
        sc_process_open(sc_process_empty(arena, job->process->loader), python.place, python.file,
                        SC_AS_PROGRAM);
    sc_open(arena, job->target->tree, "/lib64/ld-linux-x86-64.so.2");
}

static void open_directories(recording *job)
{
    sc_arena *arena = job->arena;
    const sc_loader *loader = job->process->loader;
    SC_EACH (directory, sc_system_directories(arena, loader))
        SC_EACH (name, sc_list(arena, loader->tree, *directory))
            if (!sc_is_default_directory(loader->abi, *directory) && sc_is_library_name(*name) &&
                job->symbols < MOST_OPTIONAL_SYMBOLS)
                open_by_name(job, *name);
}

static void touch_everything(sc_arena *arena, sc_target *target, sc_strings also)
{
    sc_setup setup = {.target = target, .executor.is_foreign = true};
    sc_resolution *resolution = sc_setup_resolve(arena, &setup, (sc_modules){0});
    sc_process_host(resolution->process);
    recording job = {arena, target, resolution->process,
                     sc_diagnosis_of(sc_report_in(arena), &setup, resolution), 0};
    sc_diagnose(&job.diagnosis);
    /* The search for a cause looks around the search path. */
    sc_miss miss = {.subject = "a module"};
    SC_PUSH(arena, miss.names, {.name = sc_name_of("symcheck.absent", NULL, true)});
    sc_explain_miss(&job.diagnosis, &miss);
    open_usual(&job);
    SC_EACH (path, also)
        open_file(&job, *path);
    open_directories(&job);
}

static void store_file(const sc_target *target, sc_value *record, const char *path, const sc_file *file)
{
    bool has_bytes = file->is.kind > SC_OTHER && !file->is.dso;
    sc_set_text(record, "kind", sc_kind_name(has_bytes ? SC_UNRECORDED : file->is.kind));
    sc_set_text(record, "detail", file->is.detail);
    if (file->is.kind == SC_FOREIGN)
        sc_set_number(record, "machine", file->is.machine);
    if (!file->is.dso)
        return;
    sc_set_text(record, "holds", sc_get_text(sc_floor_of(record->arena, target, path, file), "contains"));
    sc_dso_store(sc_set_new(record, "object", SC_OBJECT), file->is.dso);
}

static void store_tree(sc_value *root, const sc_target *target, sc_tree_log *log)
{
    sc_arena *arena = root->arena;
    sc_map files = {0}, names = {0}, listings = {0};
    SC_EACH (path, sc_map_keys(arena, &log->files)) {
        const sc_file *file = sc_map_get(&log->files, *path), *earlier;
        const char *real = sc_real_path(arena, target->tree, *path);
        if (!(earlier = sc_map_get(&files, real)) || earlier->is.kind == SC_UNRECORDED) {
            sc_map_set(arena, &files, real, file);
            sc_map_set(arena, &names, real, *path);
        }
        if (sc_map_get(&log->listings, *path))
            sc_map_set(arena, &listings, real, sc_map_get(&log->listings, *path));
    }
    sc_value *stored = sc_set_new(root, "files", SC_OBJECT);
    SC_EACH (path, sc_map_keys(arena, &files))
        store_file(target, sc_set_new(stored, *path, SC_OBJECT), sc_map_get(&names, *path),
                   sc_map_get(&files, *path));
    stored = sc_set_new(root, "links", SC_OBJECT);
    SC_EACH (path, sc_map_keys(arena, &log->real_paths))
        if (!sc_equal(*path, sc_map_get(&log->real_paths, *path)))
            sc_set_text(stored, *path, sc_map_get(&log->real_paths, *path));
    stored = sc_set_new(root, "directories", SC_OBJECT);
    SC_EACH (path, sc_map_keys(arena, &listings))
        sc_set_strings(stored, *path, SC_MAP_LIST(&listings, *path, sc_strings));
}

static void store_cache(sc_value *root, const sc_ldcache *cache)
{
    sc_value *rows = sc_set_new(root, "cache", SC_ARRAY);
    for (size_t i = 0; i < cache->count; i++) {
        sc_cache_entry entry = sc_ldcache_entry(cache, i);
        sc_value *row = sc_set_new(rows, NULL, SC_OBJECT);
        sc_set_text(row, "name", entry.name);
        sc_set_text(row, "path", entry.path);
        sc_set_text(row, "hwcaps", entry.hwcaps);
        sc_set_number(row, "flags", entry.flags);
    }
}

static void store_settings(sc_value *root, sc_target *target)
{
    sc_arena *arena = root->arena;
    sc_set_text(root, "working_directory", target->working_directory);
    sc_value *search = sc_set_new(root, "search", SC_ARRAY);
    sc_setup setup = {.target = target, .only_looks = true};
    sc_setup_resolve(arena, &setup, (sc_modules){0});
    SC_EACH (entry, setup.search.path)
        if (!entry->variable && target->libraries.count)
            sc_set_text(search, NULL, entry->place.path);
    sc_set_strings(root, "search_variables", target->search_variables);
    sc_set_text(root, "host", target->host);
    sc_set_strings(root, "hwcaps", target->hwcaps);
}

sc_value *sc_snapshot_take(sc_arena *arena, sc_target *target, const symcheck_report *doctor, sc_strings also)
{
    sc_tree_log *log = SC_CLONE(arena, sc_tree_log, .arena = arena);
    sc_tree_keep_log(target->tree, log);
    touch_everything(arena, target, also);

    sc_value *root = sc_value_new(arena, SC_OBJECT);
    sc_set_number(root, "snapshot", SC_SNAPSHOT_FORMAT);
    sc_set_text(root, "hostname", sc_host_name(arena));
    sc_set_text(root, "symcheck", SC_VERSION);
    sc_set(root, "stack", sc_get(doctor->sections, "stack"));
    sc_set(root, "findings", sc_get(sc_report_json(arena, doctor), "findings"));
    store_settings(root, target);
    store_cache(root, &target->cache);
    store_tree(root, target, log);
    return root;
}
