#include "environment/verdict/packages.h"

#include "core/format/file_names.h"
#include "environment/model/gpu_packages.h"
#include "environment/model/sources.h"
#include "environment/verdict/loading.h"

static bool is_chosen(const sc_model *model, const sc_package *package)
{
    sc_strings imports = model->command->settings->imports,
               tops = imports.count ? sc_top_modules(model->arena, package) : imports;
    SC_EACH (top, tops)
        SC_EACH (name, imports)
            if (sc_equal(*name, *top) || sc_starts(*name, sc_format(model->arena, "%s.", *top)))
                return true;
    return sc_is_root(model, package);
}

/* The user chose it, or it is what a chosen package runs on the GPU with: JAX's plugin, onnxruntime-gpu. */
static bool is_meant_for_gpu(const sc_model *model, const sc_package *package)
{
    if (is_chosen(model, package))
        return true;
    SC_EACH (user, package->required_by)
        if (sc_is_named_for_gpu(package->name) && is_chosen(model, *user) &&
            !sc_has_gpu_file(model->arena, *user))
            return true;
    return false;
}

static bool is_overwritten(sc_arena *arena, const sc_package *package)
{
    SC_EACH (path, package->catalog->overwritten) {
        const sc_owner *owners = sc_map_get(&package->catalog->owners, *path);
        for (const sc_owner *owner = owners; owner; owner = owner->next) {
            const sc_owner *last = owner->package == package && sc_is_library_name(*path)
                                       ? sc_owner_on_disk(arena, owners)
                                       : NULL;
            if (last && last->package != package)
                return true;
        }
    }
    return false;
}

/* Where none of a package's libraries for the GPU loads, the largest stands for them. One that another
 * package has overwritten is told of as that. */
bool sc_is_dead_gpu_part(const sc_model *model, const sc_native_file *file)
{
    sc_arena *arena = model->arena;
    if (!model->target->driver.gpus.count || !file->package || !file->file || file->pick == SC_PASSED_OVER ||
        !is_meant_for_gpu(model, file->package) || !sc_file_uses_gpu(arena, file->file) ||
        is_overwritten(arena, file->package))
        return false;
    SC_EACH (other, model->files)
        if (file->pick != SC_PICKED && other->package == file->package && other->file &&
            other->pick != SC_PASSED_OVER &&
            (!sc_fails_to_load(other) || other->pick == SC_PICKED ||
             other->file->backing.size > file->file->backing.size) &&
            sc_file_uses_gpu(arena, other->file))
            return false;
    return true;
}

/* It ships CUDA sources and no library for a GPU, and its code names the builder. A large package with a
 * kernel or two, such as peft, has them for one optional feature. */
static bool builds_with(sc_arena *arena, const sc_package *package, const char *word)
{
    enum { MOST_MODULES_FOR_ONE = 25 };
    size_t kernels = 0, modules = 0;
    SC_EACH (row, package->files) {
        kernels += sc_ends(row->path, ".cu");
        modules += sc_ends(row->path, ".py");
    }
    if (kernels * MOST_MODULES_FOR_ONE <= modules || sc_has_gpu_file(arena, package))
        return false;
    SC_EACH (row, package->files)
        if (sc_ends(row->path, ".py") && !sc_equal(sc_basename(row->path), "setup.py") &&
            sc_may_hold_any(arena, sc_place_of_row(arena, package, row), sc_list_of(arena, word)))
            return true;
    return false;
}

/* A chosen package that builds its kernels with the JIT, or NULL. One with a profile has its own rules. */
static const sc_package *builder_with(const sc_model *model, const sc_catalog *catalog, const char *word)
{
    SC_EACH (package, catalog->packages)
        if (is_chosen(model, package) && !sc_profile_of(model->target, package) &&
            builds_with(model->arena, package, word))
            return package;
    return NULL;
}

void sc_judge_packages(symcheck_report *report, const sc_model *model, const sc_environment *environment)
{
    const sc_catalog *catalog =
        sc_catalog_at(report->arena, model->target->catalogs, environment->site, SC_PIP);
    bool has_gpu = model->target->driver.gpus.count;
    SC_EACH (at, report->findings) {
        sc_finding *finding = *at;
        const char *name = sc_fact_of(finding, "package").text,
                   *word = sc_fact_of(finding, "_used_through").text;
        if (!name || (finding->fault != SC_OF_JIT && finding->fault != SC_OF_GPU_PART))
            continue;
        const sc_package *package = sc_installed(catalog, name),
                         *builder = word && has_gpu && finding->effect != SC_HARMLESS
                                        ? builder_with(model, catalog, word)
                                        : NULL;
        if (builder) {
            finding->effect = SC_FAILS;
            sc_add_facts(finding, SC_FACTS({"built_by", sc_package_title(report->arena, builder)}));
        } else if (package && !(has_gpu ? is_meant_for_gpu(model, package) : is_chosen(model, package))) {
            /* What only came as another package's dependency may never be used. */
            sc_lower(finding, SC_MAY_FAIL);
        }
        if (sc_fact_of(finding, "_only_if_chosen").text && !(has_gpu && package && is_chosen(model, package)))
            sc_lower(finding, SC_HARMLESS);
        /* It is judged, and another environment's packages do not bear on it. */
        finding->fault = SC_REGARDLESS;
    }
}
