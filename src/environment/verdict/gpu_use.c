/* A root cannot use a GPU if GPU code that it always loads fails, or if none that it reaches would run. */
#include "environment/verdict/judge.h"

/* One package's code for the GPU. */
typedef struct gpu_code {
    const sc_package *package;
    bool is_library; /* it has nothing to import, so it runs only through others */
    bool has_kernels, has_own_build, lacks_part;
    bool fits; /* it has kernels for this GPU, whatever else keeps them from running */
    bool runs;
    const sc_native_file *furthest; /* of its files that fail */
    sc_reach reach;                 /* of its failure, if none of it runs */
} gpu_code;

typedef struct question {
    sc_arena *arena;
    const sc_model *model;
    const sc_map *always_loaded;
    const char *gpu;
    SC_VEC(gpu_code *) codes;
    sc_map sound_builds; /* the keys of builds of which one has no fault on this GPU */
    sc_map by_package;   /* its directory, to its gpu_code */
} question;

bool sc_is_gpu_fault(const sc_placed_fault *fault)
{
    const sc_finding *finding = fault->finding;
    if (!fault->package || (fault->file && !(fault->file->file && fault->file->file->is.dso)))
        return false;
    return finding->needs_cuda || finding->fault == SC_NO_KERNELS || finding->fault == SC_FEW_KERNELS ||
           finding->fault == SC_OF_GPU_PART || finding->fault == SC_OF_JIT;
}

static bool holds(const question *asked, const sc_finding *finding)
{
    const char *gpu = sc_fact_of(finding, "gpu").text;
    return !gpu || sc_equal(gpu, asked->gpu);
}

static bool has_no_module(const sc_package *package)
{
    SC_EACH (row, package->files)
        if (sc_ends(row->path, ".py") && !sc_ends(row->path, "/__init__.py"))
            return false;
    return true;
}

static gpu_code *code_of(question *asked, const sc_package *package)
{
    gpu_code *code = SC_MAP_ENTRY(asked->arena, &asked->by_package, package->directory, gpu_code);
    if (!code->package) {
        *code = (gpu_code){package, has_no_module(package)};
        SC_PUSH(asked->arena, asked->codes, code);
    }
    return code;
}

static bool fits(const question *asked, const sc_native_file *file)
{
    return sc_contains(file->device.fitting, asked->gpu);
}

static bool has_fault(const question *asked, const sc_native_file *file, sc_effect least)
{
    SC_EACH (finding, file->report->findings)
        if ((*finding)->effect <= least && (*finding)->fault != SC_FEW_KERNELS && holds(asked, *finding) &&
            (sc_stops_load(*finding) || sc_is_gpu_fault(&(sc_placed_fault){*finding, file, file->package})))
            return true;
    return false;
}

static bool is_for_other_setup(question *asked, const sc_native_file *file)
{
    if (file->use.gpu)
        return code_of(asked, file->package)->has_own_build && !sc_equal(file->use.gpu, asked->gpu);
    const sc_native_file *sound =
        file->use.builds ? sc_map_get(&asked->sound_builds, file->use.builds) : NULL;
    return file->use.is_passed_over || (sound && !file->use.is_picked && has_fault(asked, file, SC_MAY_FAIL));
}

/* What stops the import comes first; then what has kernels for this GPU; then what loads; then the largest.
 */
static bool gets_further(const question *asked, const sc_native_file *file, const sc_native_file *other)
{
    if ((file->use.reach == SC_BY_ROOT) != (other->use.reach == SC_BY_ROOT))
        return file->use.reach == SC_BY_ROOT;
    if (fits(asked, file) != fits(asked, other))
        return fits(asked, file);
    if (file->loads != other->loads)
        return file->loads;
    return file->file->backing.size > other->file->backing.size;
}

static void gather_files(question *asked)
{
    SC_VEC(const sc_native_file *) files = {0};
    SC_EACH (file, asked->model->files)
        if (file->use.builds && !file->use.is_passed_over && !has_fault(asked, file, SC_MAY_FAIL))
            sc_map_add(asked->arena, &asked->sound_builds, file->use.builds, file);
    SC_EACH (file, asked->model->files)
        if (file->uses_gpu && file->package && !file->item->is_named) {
            gpu_code *code = code_of(asked, file->package);
            code->is_library &= !file->is_extension;
            code->has_own_build |= sc_equal(file->use.gpu, asked->gpu);
            code->has_kernels |=
                fits(asked, file) || (file->device.fatbins && has_fault(asked, file, SC_FAILS));
            SC_PUSH(asked->arena, files, file);
        }
    SC_EACH (at, files) {
        const sc_native_file *file = *at;
        gpu_code *code = code_of(asked, file->package);
        if (is_for_other_setup(asked, file))
            continue;
        code->fits |= fits(asked, file);
        /* A library that only calls CUDA does not make up for one whose kernels do not run. */
        if (!has_fault(asked, file, SC_FAILS))
            code->runs |= !code->has_kernels || fits(asked, file);
        else if (!code->furthest || gets_further(asked, file, code->furthest))
            code->furthest = file;
    }
}

static bool is_dead(const gpu_code *code)
{
    return code->lacks_part || (code->furthest && !code->runs);
}

static gpu_code *counted(const question *asked, const sc_package *package, bool with_libraries)
{
    gpu_code *code = sc_map_get(&asked->by_package, package->directory);
    return code && (with_libraries || !code->is_library) ? code : NULL;
}

/* The packages whose own GPU code runs, and those without any that require one of them. */
static sc_map find_served(const question *asked, bool with_libraries)
{
    sc_map served = {0};
    sc_package_list packages = {0};
    SC_EACH (code, asked->codes)
        if ((*code)->runs && !is_dead(*code) && counted(asked, (*code)->package, with_libraries))
            SC_PUSH(asked->arena, packages, (*code)->package);
    for (size_t i = 0; i < packages.count; i++)
        if (sc_map_add(asked->arena, &served, packages.at[i]->directory, packages.at[i]))
            SC_EACH (user, packages.at[i]->required_by)
                if (!counted(asked, *user, with_libraries))
                    SC_PUSH(asked->arena, packages, *user);
    return served;
}

/* From each root that is not `served`, down to the first packages that have GPU code. */
static void raise_nearest(question *asked, sc_map served, bool with_libraries, sc_reach reach)
{
    sc_package_list packages = {0};
    SC_EACH (root, asked->model->chosen)
        if (!sc_map_get(&served, (*root)->directory))
            SC_PUSH(asked->arena, packages, *root);
    /* A package that only an extra requires is a root itself, unless modules to import replace the roots. */
    bool with_extras = sc_has_named_roots(asked->model);
    sc_map seen = {0};
    for (size_t i = 0; i < packages.count; i++) {
        const sc_package *package = packages.at[i];
        if (!package || !sc_map_add(asked->arena, &seen, package->directory, package))
            continue;
        gpu_code *code = counted(asked, package, with_libraries);
        if (code && is_dead(code) && code->reach < reach)
            code->reach = reach;
        SC_EACH (requirement, package->requirements)
            if (!code && (requirement->active || with_extras))
                SC_PUSH(asked->arena, packages, sc_installed(package->catalog, requirement->name));
    }
}

/* A package that runs on this GPU pins that very release, by itself or through a bundle: it was shipped so.
 */
static bool is_pinned_by_running(const question *asked, const sc_package *package, bool through_bundle)
{
    SC_EACH (user, package->required_by) {
        bool pins = false;
        SC_EACH (requirement, (*user)->requirements)
            pins |= sc_equal(requirement->name, package->name) && sc_starts(requirement->specifier, "==");
        const gpu_code *code = counted(asked, *user, true);
        if (!pins || sc_unmet_requirement(asked->arena, *user, package))
            continue;
        if (code ? code->fits : through_bundle && is_pinned_by_running(asked, *user, false))
            return true;
    }
    return false;
}

static sc_reach reach_of_gpu_file(question *asked, const sc_placed_fault *fault)
{
    const sc_native_file *file = fault->file;
    const gpu_code *code = code_of(asked, fault->package);
    sc_fault_type type = fault->finding->fault;
    bool is_of_kernels = type == SC_NO_KERNELS || type == SC_NEEDS_PTX_COMPILED;
    /* A dependency picks its kernels itself. Where some fit, the rest are those for other GPUs. */
    if (type == SC_FEW_KERNELS ||
        (is_of_kernels && !sc_is_root(asked->model, fault->package) && fits(asked, file)))
        return SC_FOR_OTHER_SETUP;
    bool is_as_shipped =
        is_of_kernels && code->is_library && is_pinned_by_running(asked, fault->package, true);
    if (sc_map_get(asked->always_loaded, sc_address_key(asked->arena, file->file)) && !is_as_shipped)
        return SC_BY_ROOT;
    if (is_for_other_setup(asked, file))
        return SC_FOR_OTHER_SETUP;
    bool has_other = is_of_kernels ? code->fits : code->runs;
    if (code->reach == SC_BY_ROOT && !has_other)
        return SC_BY_ROOT;
    bool is_picked = file->use.is_picked || sc_equal(file->use.gpu, asked->gpu);
    bool is_spare = has_other && !is_picked && type == SC_NO_KERNELS;
    return is_spare ? SC_FOR_OTHER_SETUP : SC_ON_REQUEST;
}

static sc_reach reach_on_gpu(question *asked, const sc_placed_fault *fault)
{
    const sc_finding *finding = fault->finding;
    const gpu_code *code = counted(asked, fault->package, true);
    sc_reach if_dead = code ? code->reach : SC_UNREACHED;
    if (!fault->file) {
        bool is_imported =
            finding->fault != SC_OF_JIT && sc_map_get(asked->always_loaded, fault->package->directory);
        return is_imported ? SC_BY_ROOT : if_dead;
    }
    if (!sc_fails_to_load(fault->file))
        return sc_is_gpu_fault(fault) ? reach_of_gpu_file(asked, fault) : SC_UNREACHED;
    if (!*asked->gpu || !sc_stops_load(finding))
        return SC_UNREACHED;
    if (code && code->furthest == fault->file && !code->runs && if_dead)
        return if_dead;
    return sc_equal(fault->file->use.gpu, asked->gpu) ? SC_POSSIBLY : SC_UNREACHED;
}

void sc_judge_gpu_use(const sc_model *model, sc_placed_faults faults, const sc_map *always_loaded,
                      const char *gpu)
{
    question asked = {model->arena, model, always_loaded, gpu};
    gather_files(&asked);
    SC_EACH (fault, faults)
        if (!fault->file && sc_is_gpu_fault(fault) && fault->finding->effect == SC_FAILS &&
            holds(&asked, fault->finding)) {
            code_of(&asked, fault->package)->lacks_part = true;
            code_of(&asked, fault->package)->is_library = false;
        }
    SC_EACH (code, asked.codes)
        if (sc_is_root(model, (*code)->package) && is_dead(*code))
            (*code)->reach = SC_BY_ROOT;
    /* A wheel of libraries that runs is of no use to a root whose packages that would call it do not. */
    raise_nearest(&asked, find_served(&asked, false), false, SC_BY_ROOT);
    raise_nearest(&asked, find_served(&asked, true), true, SC_BY_ROOT);
    raise_nearest(&asked, (sc_map){0}, false, SC_POSSIBLY);
    SC_EACH (fault, faults) {
        sc_finding *finding = fault->finding;
        if (!fault->package || !holds(&asked, finding) || (!fault->file && finding->reach == SC_UNREACHED))
            continue;
        sc_reach reach = reach_on_gpu(&asked, fault);
        if (reach <= finding->reach)
            continue;
        finding->reach = reach;
        if (reach == SC_BY_ROOT && fault->file && sc_stops_load(finding))
            sc_add_facts(finding, SC_FACTS({"_no_gpu", ""}));
    }
}
