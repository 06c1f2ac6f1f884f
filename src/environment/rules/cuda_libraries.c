#include "environment/rules/rules.h"

#include "core/format/file_names.h"
#include "core/knowledge/packages.h"

bool sc_is_stack_library(const sc_target *target, const char *name)
{
    return sc_runtime_named(target, name) || sc_is_cuda_library(name);
}

/* libx.so.12: what a DT_NEEDED names. cuDNN's parts follow libcudnn itself. */
static bool is_wanted(const sc_target *target, const char *name)
{
    const char *version = sc_soname_version(name);
    return (sc_ends(name, ".dll") || (version && !strchr(version, '.'))) && !strstr(name, "cudnn_") &&
           sc_is_stack_library(target, name);
}

static sc_strings names_in_reach(sc_arena *arena, const sc_target *target, const sc_loader *loader)
{
    sc_map names = {0};
    sc_strings directories = sc_words(arena, loader->library_path, ":;");
    SC_APPEND(arena, directories, loader->path_folders);
    SC_EACH (directory, loader->package_directories)
        SC_PUSH(arena, directories, directory->path);
    sc_strings listed = {0};
    SC_EACH (directory, directories)
        SC_APPEND(arena, listed,
                  sc_list(arena, target->tree, sc_path(arena, target->working_directory, *directory)));
    for (size_t i = 0; i < loader->cache.count; i++)
        SC_PUSH(arena, listed, sc_ldcache_entry(&loader->cache, i).name);
    SC_EACH (name, listed)
        if (is_wanted(target, *name))
            sc_map_add(arena, &names, *name, *name);
    sc_map_add(arena, &names, sc_driver_library(loader->abi->machine), loader);
    return sc_map_keys(arena, &names);
}

static sc_candidates copies_of(sc_arena *arena, const sc_loader *loader, const char *name)
{
    sc_candidates copies = {0};
    sc_map seen = {0};
    SC_EACH (candidate, sc_candidates_for(arena, loader, NULL, name))
        if (sc_exists(arena, candidate->place.tree, candidate->place.path) &&
            sc_map_add(arena, &seen, sc_real_path(arena, candidate->place.tree, candidate->place.path),
                       candidate))
            SC_PUSH(arena, copies, *candidate);
    return copies;
}

/* "2.27.5", from the package that the file came with, or from a name such as libnccl.so.2.27.5; else NULL. */
static const char *release_of(sc_arena *arena, const sc_target *target, sc_place library)
{
    library.path = sc_real_path(arena, library.tree, library.path);
    const char *name = sc_basename(library.path);
    if (sc_glob("*.so.[0-9]*.[0-9]*", name))
        return sc_soname_version(name);
    const sc_package *package = sc_package_of(arena, target->catalogs, library, NULL);
    if (!package)
        return NULL;
    return sc_package_is(package->name, SC_VENDOR_LIBRARY)
               ? package->version
               : sc_format(arena, "that of %s", sc_package_title(arena, package));
}

void sc_list_cuda_libraries(symcheck_report *report, sc_target *target, sc_value *stack)
{
    sc_arena *arena = report->arena;
    sc_loader loader = sc_target_loader(arena, target, 0);
    sc_strings sites = sc_sites(arena, target), overridden = {0};
    SC_EACH (site, sites)
        sc_add_package_directories(arena, (sc_place){target->tree, *site}, &loader.package_directories);
    sc_value *libraries = sc_set_new(stack, "libraries", SC_OBJECT),
             *releases = sc_set_new(stack, "releases", SC_OBJECT);
    SC_EACH (name, names_in_reach(arena, target, &loader)) {
        sc_candidates copies = copies_of(arena, &loader, *name);
        if (!copies.count)
            continue;
        sc_strings shadowed = {0};
        for (size_t i = 1; i < copies.count; i++) {
            SC_PUSH(arena, shadowed, copies.at[i].place.path);
            if (copies.at[0].rule == SC_BY_LIBRARY_PATH && copies.at[i].rule == SC_BY_PACKAGE)
                sc_add_once(arena, &overridden, *name);
        }
        const char *real = sc_basename(sc_real_path(arena, target->tree, copies.at[0].place.path));
        sc_set_text(releases, *name, release_of(arena, target, copies.at[0].place));
        sc_set_text(libraries, *name,
                    sc_format(arena, "%s%s, from %s%s%s", copies.at[0].place.path,
                              sc_equal(real, *name) ? "" : sc_format(arena, " (%s)", real),
                              sc_rule_name(copies.at[0].rule), shadowed.count ? "; shadows " : "",
                              sc_join(arena, shadowed, ", ")));
    }
    if (overridden.count)
        sc_report_add(report, &sc_cause_toolkit_before_wheels, SC_MAY_FAIL, "LD_LIBRARY_PATH",
                      SC_FACTS({"libraries", .list = overridden}));
}
