#include "environment/model/model.h"

#include "core/format/file_names.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/tables.h"

bool sc_links_with_gpu(const sc_dso *dso)
{
    if (dso->soname && sc_is_cuda_library(dso->soname))
        return true;
    SC_EACH (name, dso->needed)
        if (sc_is_cuda_library(*name) || sc_is_driver_library(*name))
            return true;
    return false;
}

bool sc_file_uses_gpu(sc_arena *arena, const sc_file *file)
{
    if (!file->is.dso || sc_links_with_gpu(file->is.dso))
        return file->is.dso;
    sc_arena *scratch = sc_scratch(arena);
    bool has_fatbins = sc_section_of(scratch, file, ".nv_fatbin").size;
    sc_arena_release(scratch);
    return has_fatbins;
}

const sc_profile *sc_profile_of(const sc_target *target, const sc_package *package)
{
    SC_EACH (profile, target->profiles)
        if (sc_glob_any((*profile)->packages, package->name) ||
            sc_glob_any((*profile)->related, package->name))
            return *profile;
    return NULL;
}

/* One that opens CUDA's libraries by name shows it only in what it requires. */
static bool is_known_for_gpu(const sc_target *target, const sc_package *package)
{
    if (sc_profile_of(target, package) || sc_package_is(package->name, SC_VENDOR_LIBRARY))
        return true;
    SC_EACH (row, sc_known_gpu_parts.members)
        if (sc_get(row->value, "opens") && sc_row_names(row->value, package->name))
            return true;
    SC_EACH (requirement, package->requirements)
        if (sc_package_is(requirement->name, SC_VENDOR) &&
            !sc_package_is(requirement->name, SC_VENDOR_MONITOR))
            return true;
    return false;
}

static bool has_library(sc_arena *arena, const sc_package *package, bool is_known)
{
    SC_EACH (row, package->files) {
        if (!sc_is_library_name(row->path))
            continue;
        const sc_file *file = sc_open(arena, package->tree, sc_place_of_row(arena, package, row).path);
        if (is_known || sc_is_cuda_library(sc_basename(row->path)) || file->is.kind == SC_UNREADABLE ||
            sc_file_uses_gpu(arena, file))
            return true;
    }
    return false;
}

bool sc_has_gpu_file(sc_arena *arena, const sc_package *package)
{
    return has_library(arena, package, false);
}

bool sc_package_uses_gpu(sc_arena *arena, const sc_target *target, const sc_package *package)
{
    return has_library(arena, package, is_known_for_gpu(target, package));
}

bool sc_is_named_for_gpu(const char *name)
{
    return sc_package_is(name, SC_GPU_BUILD) && !sc_package_is(name, SC_VENDOR_LIBRARY);
}
