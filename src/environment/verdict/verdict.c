#include "environment/verdict/verdict.h"

#include "check/diagnose/packages.h"
#include "core/format/file_names.h"
#include "core/format/object.h"
#include "environment/model/gpu_packages.h"
#include "environment/model/sources.h"
#include "environment/verdict/caches.h"
#include "environment/verdict/kernels.h"
#include "environment/verdict/loading.h"
#include "environment/verdict/packages.h"

#include <ctype.h>

/* What the files of one package have in common. */
typedef struct package_summary {
    sc_strings fitting; /* the GPUs that run some of its kernels */
    size_t fatbins;
} package_summary;

typedef struct judge {
    sc_model *model;
    sc_file_load *loads;
    sc_map summaries;   /* by the package's directory */
    sc_map sound_twins; /* by twin_key */
    sc_strings fitting_a_root;
} judge;

static package_summary *summary_of(judge *state, const sc_package *package)
{
    if (!sc_map_get(&state->summaries, package->directory))
        sc_map_set(state->model->arena, &state->summaries, package->directory,
                   SC_NEW(state->model->arena, package_summary));
    return sc_map_get(&state->summaries, package->directory);
}

/* Builds of one module have one name up to its first dot (MPI.mpich.so, MPI.openmpi.so), in one directory or
 * in directories that are named for CUDA releases (cu12/, cu13/). */
static const char *twin_key(sc_arena *arena, const sc_native_file *file)
{
    const char *path = file->item->place.path, *name = sc_basename(path);
    sc_buffer key = {.arena = arena};
    bool is_release = false;
    for (const char *at = path; at < name + strcspn(name, "."); at++) {
        is_release = at < name && isdigit((unsigned char)*at) &&
                     (is_release || sc_ends(key.data, "cu") || sc_ends(key.data, "cuda"));
        if (!is_release)
            sc_append(&key, at, 1);
    }
    return sc_buffer_text(&key);
}

static void summarise(judge *state, const sc_native_file *file)
{
    sc_arena *arena = state->model->arena;
    package_summary *own = summary_of(state, file->package);
    if (file->pick == SC_PASSED_OVER)
        return;
    own->fatbins += file->device.fatbins;
    SC_EACH (gpu, file->device.fitting) {
        /* Loose cubins and PTX say nothing of whether the package's libraries run. */
        if (!file->file->is.dso || !file->loads)
            continue;
        sc_add_once(arena, &own->fitting, *gpu);
        if (sc_is_root(state->model, file->package) || sc_is_named_for_gpu(file->package->name))
            sc_add_once(arena, &state->fitting_a_root, *gpu);
    }
    if (file->file && !sc_has_error(file))
        sc_map_add(arena, &state->sound_twins, twin_key(arena, file), file);
}

static const char *gpu_of(const sc_finding *finding)
{
    const char *gpu = sc_fact_of(finding, "gpu").text;
    return gpu ? gpu : "";
}

/* Whether other libraries of its package serve the GPU. The one that holds most of the package's kernels, and
 * that others link with, is not stood in for. */
static bool is_beside_fitting(judge *state, const sc_native_file *file, const sc_finding *finding)
{
    const package_summary *own = summary_of(state, file->package);
    return sc_contains(own->fitting, gpu_of(finding)) &&
           !(file->is_needed && 2 * file->device.fatbins > own->fatbins);
}

static bool has_sound_twin(const judge *state, const sc_native_file *file)
{
    const sc_native_file *twin =
        file->package ? sc_map_get(&state->sound_twins, twin_key(state->model->arena, file)) : NULL;
    return twin && twin != file && file->pick != SC_PICKED && !file->item->is_gone && file->file;
}

static bool pins(sc_arena *arena, const sc_package *user, const sc_package *package)
{
    SC_EACH (requirement, user->requirements)
        if (sc_equal(requirement->name, package->name) && sc_starts(requirement->specifier, "=="))
            return !sc_unmet_requirement(arena, user, package);
    return false;
}

/* A framework that has kernels for the GPU, and pins this very release of a library of NVIDIA's, was shipped
 * so. It pins it by itself, or through cuda-toolkit. */
static bool was_shipped_so(judge *state, const sc_package *package, const char *gpu)
{
    SC_EACH (user, package->required_by) {
        if (!sc_starts(package->name, "nvidia-") || !pins(state->model->arena, *user, package))
            continue;
        if (sc_contains(summary_of(state, *user)->fitting, gpu))
            return true;
        SC_EACH (above, (*user)->required_by)
            if (sc_equal((*user)->name, "cuda-toolkit") &&
                sc_contains(summary_of(state, *above)->fitting, gpu))
                return true;
    }
    return false;
}

/* A dependency without kernels may be unused, where a root has its own. */
static bool may_be_unused(judge *state, const sc_native_file *file, const sc_finding *finding)
{
    if (finding->effect != SC_FAILS || !file->package || !file->file || !file->file->is.dso ||
        has_sound_twin(state, file))
        return false;
    if (finding->fault == SC_NO_KERNELS || finding->fault == SC_NEEDS_PTX_COMPILED)
        return !is_beside_fitting(state, file, finding) &&
               !was_shipped_so(state, file->package, gpu_of(finding)) &&
               !sc_fact_of(finding, "_in_few").text && !sc_is_root(state->model, file->package) &&
               (state->model->command->settings->imports.count ||
                sc_contains(state->fitting_a_root, gpu_of(finding)));
    return false;
}

/* Builds for several CUDA releases have names that start alike, and the package picks one that the driver
 * runs. */
static bool may_have_peers(const sc_model *model, const sc_native_file *file, const sc_finding *finding)
{
    if (finding->cause.code != SC_DRIVER_TOO_OLD || !file->package || file->is_needed || file->pick)
        return false;
    const char *clue = sc_clue_of(model->arena, sc_basename(file->item->place.path));
    SC_EACH (other, model->files)
        if (other->package == file->package && other->loads && !other->is_needed && !sc_has_error(other) &&
            sc_equal(sc_clue_of(model->arena, sc_basename(other->item->place.path)), clue))
            return true;
    return false;
}

static void judge_kernels(judge *state, const sc_file_load *load, sc_finding *finding)
{
    const sc_native_file *file = load->file;
    bool is_root = sc_is_root(state->model, file->package), is_ptx = finding->fault == SC_NEEDS_PTX_COMPILED;
    if (is_beside_fitting(state, file, finding))
        sc_lower(finding, is_ptx ? SC_MAY_FAIL : SC_HARMLESS);
    else if ((may_be_unused(state, file, finding) && !load->is_in_use) ||
             (!is_root && was_shipped_so(state, file->package, gpu_of(finding))))
        sc_lower(finding, SC_MAY_FAIL);
    /* A dependency picks its kernels itself. Where it has some that fit, the rest are those for other GPUs.
     */
    if (is_ptx && !is_root &&
        (sc_contains(file->device.fitting, gpu_of(finding)) || sc_fact_of(finding, "_in_few").text))
        sc_lower(finding, SC_HARMLESS);
    if (!is_ptx)
        finding->origin =
            sc_format(finding->arena, "%s %s %d", file->package->name, gpu_of(finding), finding->effect);
}

static void judge_device_finding(judge *state, const sc_file_load *load, sc_finding *finding)
{
    const sc_native_file *file = load->file;
    bool is_other_build =
        has_sound_twin(state, file) || (load->has_sound_peer && file->pick != SC_PICKED && !file->is_needed &&
                                        load->node->reach < SC_BY_DEPENDENCY);
    /* A package's loose cubins and PTX are picked at run time, or are input for a link. */
    if (finding->fault == SC_FEW_KERNELS || !file->file->is.dso ||
        (finding->cause.code == SC_DRIVER_TOO_OLD && is_other_build))
        sc_lower(finding, SC_HARMLESS);
    else if (finding->fault == SC_NO_KERNELS || finding->fault == SC_NEEDS_PTX_COMPILED)
        judge_kernels(state, load, finding);
    /* Of the packages that are too new for the driver, the one to name is the one that the user knows. */
    if (finding->fault == SC_NEEDS_NEWER_CUDA)
        finding->rank += 2 * sc_is_root(state->model, file->package) + file->is_extension;
}

static bool fails_at_import(const judge *state, const sc_package *package)
{
    for (const sc_file_load *load = state->loads; load < state->loads + state->model->files.count; load++)
        if (load->file->package == package && load->fails && load->node && load->node->reach == SC_BY_ROOT)
            return true;
    return false;
}

/* All that the part lacks is one finding, which the first shows. */
static void report_as_dead(sc_finding *finding, const sc_finding *first, const sc_package *package)
{
    finding->effect = SC_FAILS;
    finding->cause = first->cause;
    finding->origin = package->directory;
    finding->rank = finding == first;
    sc_add_facts(finding, SC_FACTS({"_no_gpu", ""}, {"_of_package", ""}));
}

/* Its package has to be replaced, so what its device code needs is no further error. */
static bool is_for_other_release(const sc_native_file *file)
{
    SC_EACH (finding, file->report->findings)
        if ((*finding)->fault == SC_PACKAGES_DISAGREE && sc_stops_load(*finding))
            return true;
    return false;
}

static void judge_packaged(judge *state, const sc_file_load *load)
{
    const sc_native_file *file = load->file;
    bool is_dead =
        load->fails && sc_is_dead_gpu_part(state->model, file) && !fails_at_import(state, file->package);
    const sc_finding *first_of_dead = NULL;
    SC_EACH (at, file->report->findings) {
        sc_finding *finding = *at;
        if (finding->effect == SC_HARMLESS)
            continue;
        sc_attribute(finding, file->package);
        if (file->pick == SC_PASSED_OVER && finding->fault != SC_FILE_DAMAGED &&
            finding->fault != SC_REGARDLESS) {
            sc_lower(finding, SC_HARMLESS);
        } else if (load->fails && sc_stops_load(finding)) {
            sc_judge_load_failure(state->model, load, has_sound_twin(state, file), finding);
            if (is_dead && finding->effect != SC_FAILS) {
                first_of_dead = first_of_dead ? first_of_dead : finding;
                report_as_dead(finding, first_of_dead, file->package);
            } else if (file->pick == SC_PICKED && finding->effect == SC_HARMLESS &&
                       (state->model->target->driver.gpus.count || finding->fault != SC_LACKS_OUTSIDE)) {
                finding->effect = SC_MAY_FAIL;
            }
        } else if (finding->fault == SC_WHEN_USED) {
            if (!sc_is_root(state->model, file->package) || file->package->manager == SC_DPKG)
                sc_lower(finding, finding->effect + 1);
        } else if (finding->cause.code == SC_SHADOWED_SYMBOL && load->fails) {
            /* It only adds to the failure that it explains. */
            sc_lower(finding, load->node && load->node->reach >= SC_POSSIBLY ? SC_MAY_FAIL : SC_HARMLESS);
        } else if (finding->fault != SC_REGARDLESS && file->package && file->file &&
                   (file->file->is.dso || sc_is_device_code(file->file->is.kind))) {
            judge_device_finding(state, load, finding);
            if (load->fails && finding->needs_cuda && is_for_other_release(file))
                sc_lower(finding, SC_HARMLESS);
        }
    }
}

/* A build directory has a build file, or the library that the object went into. */
static bool is_intermediate(sc_arena *arena, const sc_native_file *file)
{
    sc_tree *tree = file->item->place.tree;
    const char *directory = sc_dirname(arena, file->item->place.path);
    if (strstr(directory, "/CMakeFiles/") || sc_exists(arena, tree, sc_path(arena, directory, "build.ninja")))
        return true;
    sc_object object;
    if (sc_object_read(arena, "", sc_bytes_of(arena, file->file), &object))
        return false;
    sc_strings libraries = sc_expand(arena, tree, directory, "*.so");
    SC_EACH (path, libraries) {
        const sc_dso *dso = sc_open(arena, tree, *path)->is.dso;
        bool has_all = dso && object.definitions.count;
        SC_EACH (definition, object.definitions) {
            sc_name name = sc_name_of(definition->name, NULL, true);
            has_all = has_all && (!definition->strong || definition->is_hidden || sc_dso_defines(dso, &name));
        }
        /* The library was linked from it if it has its definitions, and met what the object lacks. */
        if (has_all)
            return true;
    }
    return false;
}

static bool lies_in_system_directory(const sc_native_file *file)
{
    static const char *directories[] = {"/lib/*",     "/lib32/*",     "/lib64/*",
                                        "/usr/lib/*", "/usr/lib32/*", "/usr/lib64/*"};
    return !file->item->site.tree &&
           sc_glob_any((sc_strings){directories, SC_COUNT(directories)}, file->item->place.path);
}

/* A file that no package owns is a root, unless there is evidence that it is unused. */
static void judge_unowned(const judge *state, const sc_native_file *file)
{
    bool is_unused = file->file && (file->file->is.kind == SC_RELOCATABLE
                                        ? is_intermediate(state->model->arena, file)
                                        : lies_in_system_directory(file) && !file->is_needed);
    SC_EACH (finding, file->report->findings)
        if (is_unused)
            sc_lower(*finding, SC_HARMLESS);
        else if ((*finding)->fault == SC_WHEN_USED && (*finding)->effect != SC_HARMLESS)
            sc_lower(*finding, (*finding)->effect + 1);
}

/* A package's helper libraries lack what the package does, and are part of its finding. */
static void join_helpers(const sc_model *model)
{
    sc_map lacking = {0};
    for (int is_second = 0; is_second < 2; is_second++)
        SC_EACH (file, model->files)
            for (size_t i = 0; file->package && file->report && i < file->report->findings.count; i++) {
                sc_finding *finding = file->report->findings.at[i];
                if (finding->fault != SC_LACKS_OUTSIDE || sc_fact_of(finding, "_no_gpu").text)
                    continue;
                const char *key = sc_format(model->arena, "%s\n%s", file->package->name, finding->subject);
                if (finding->origin == file->package->name)
                    sc_map_add(model->arena, &lacking, key, finding);
                else if (is_second && sc_map_get(&lacking, key))
                    finding->origin = file->package->name;
            }
}

typedef struct known_loads {
    const sc_file_load *loads;
    sc_map found_imports;
} known_loads;

/* All that the graph depends on, of what may differ from one GPU or driver to the next. */
static const char *question_to_graph(const sc_model *model, const sc_file_load *loads)
{
    sc_map asked_of = {0};
    sc_buffer question = {.arena = model->arena};
    for (const sc_file_load *load = loads; load < loads + model->files.count; load++)
        if (load->wants_peers)
            sc_map_add(model->arena, &asked_of, load->file->package->directory, load);
    for (const sc_file_load *load = loads; load < loads + model->files.count; load++) {
        const sc_native_file *file = load->file;
        bool may_be_peer = file->package && sc_map_get(&asked_of, file->package->directory);
        sc_putf(&question, "%x",
                load->fails | load->wants_use << 1 | load->wants_peers << 2 |
                    (may_be_peer && sc_has_error(file)) << 3);
    }
    return sc_buffer_text(&question);
}

static void find_loads(sc_model *model, sc_file_load *loads, sc_map *found_imports)
{
    const char *question = model->memory ? question_to_graph(model, loads) : NULL;
    const known_loads *known = question ? sc_model_recall(model, question) : NULL;
    if (!known) {
        sc_find_loads(model, loads, found_imports);
        if (question)
            sc_model_keep(model, question,
                          sc_copy(model->arena, &(known_loads){loads, *found_imports}, sizeof *known));
        return;
    }
    *found_imports = known->found_imports;
    for (size_t i = 0; i < model->files.count; i++) {
        loads[i] = known->loads[i];
        loads[i].file = &model->files.at[i];
    }
}

static void judge_all(symcheck_report *report, sc_model *model)
{
    sc_arena *arena = model->arena;
    judge state = {model, sc_alloc(arena, model->files.count, sizeof(sc_file_load))};
    sc_find_owners(model);
    SC_EACH (file, model->files)
        if (file->package)
            summarise(&state, file);
    for (size_t i = 0; i < model->files.count; i++) {
        sc_native_file *file = &model->files.at[i];
        state.loads[i] = (sc_file_load){file, sc_fails_to_load(file)};
        if (file->report && !state.loads[i].fails)
            SC_EACH (finding, file->report->findings) {
                state.loads[i].wants_use |= may_be_unused(&state, file, *finding);
                state.loads[i].wants_peers |= may_have_peers(model, file, *finding);
            }
    }
    sc_map found = {0};
    find_loads(model, state.loads, &found);
    SC_EACH (name, model->command->settings->imports) {
        const char *nearest = sc_map_get(&found, *name);
        if (nearest && !sc_equal(nearest, *name)) {
            sc_report_add(report, &sc_cause_module_without_file, SC_MAY_FAIL, *name,
                          SC_FACTS({"module", nearest}));
        } else if (!nearest) {
            sc_report_add(report, &sc_cause_module_not_found, SC_FAILS, *name, NULL);
            report->bad_input = true;
        }
    }
    for (const sc_file_load *load = state.loads; load < state.loads + model->files.count; load++) {
        const sc_native_file *file = load->file;
        if (!sc_has_problem(file) || file->item->is_named)
            continue;
        if (file->package || (load->node && sc_is_standard_extension(file->item->place.path)))
            judge_packaged(&state, load);
        else if (file->cache)
            sc_judge_cache_entry(model, file);
        else
            judge_unowned(&state, file);
    }
    join_helpers(model);
    sc_join_lacks_of_kernels(model);
}

void sc_judge_files(symcheck_report *report, sc_model *model)
{
    bool any = model->command->settings->imports.count;
    SC_EACH (file, model->files)
        any = any || sc_has_problem(file);
    if (any)
        judge_all(report, model);
}

/* A package that is built for a later CUDA has every smaller need of that kind as well. And what one needs of
 * the driver does not matter if it must be replaced for being of another CUDA than its framework. */
static void drop_smaller_needs(symcheck_report *report)
{
    sc_map too_new = {0}, of_other_cuda = {0};
    SC_EACH (finding, report->findings) {
        const char *package = sc_fact_of(*finding, "package").text;
        if (package && (*finding)->fault == SC_NEEDS_NEWER_CUDA && (*finding)->effect == SC_FAILS)
            sc_map_add(report->arena, &too_new, package, *finding);
        if (package && (*finding)->effect == SC_FAILS &&
            sc_equal((*finding)->cause.id, sc_cause_other_cuda_flavour.id))
            sc_map_add(report->arena, &of_other_cuda, package, *finding);
    }
    size_t kept = 0;
    SC_EACH (finding, report->findings) {
        const char *package =
            too_new.count && (*finding)->needs_cuda ? sc_fact_of(*finding, "package").text : NULL;
        const sc_finding *larger = package ? sc_map_get(&too_new, package) : NULL;
        if (package && sc_map_get(&of_other_cuda, package))
            continue;
        if (!larger || (*finding)->fault == SC_NEEDS_NEWER_CUDA ||
            (*finding)->needs_cuda > larger->needs_cuda)
            report->findings.at[kept++] = *finding;
    }
    report->findings.count = kept;
}

void sc_drop_repeated_causes(symcheck_report *report)
{
    drop_smaller_needs(report);
    sc_map told = {0};
    SC_EACH (finding, report->findings) {
        const sc_finding *earlier = (*finding)->culprit ? sc_map_get(&told, (*finding)->culprit) : NULL;
        if ((*finding)->culprit && !(*finding)->yields && (!earlier || (*finding)->effect < earlier->effect))
            sc_map_set(report->arena, &told, (*finding)->culprit, *finding);
    }
    size_t kept = 0;
    SC_EACH (finding, report->findings) {
        const sc_finding *other = (*finding)->yields ? sc_map_get(&told, (*finding)->culprit) : NULL;
        if (!other || other->effect > (*finding)->effect)
            report->findings.at[kept++] = *finding;
    }
    report->findings.count = kept;
}
