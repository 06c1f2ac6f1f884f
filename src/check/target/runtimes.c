#include "check/target/environment.h"

#include <stdlib.h>

const sc_runtime *sc_runtime_named(const sc_target *target, const char *path)
{
    SC_EACH (profile, target->profiles)
        SC_EACH (runtime, (*profile)->runtimes)
            if (sc_is_file_of(runtime, path))
                return runtime;
    return NULL;
}

unsigned sc_flavour_of(const char *path)
{
    unsigned flavour = 0;
    for (const char *at = path; (at = strstr(at, "/cu")); at++)
        if (sc_glob("/cu[1-9][0-9]/lib/*", at))
            flavour = (unsigned)strtoul(at + strlen("/cu"), NULL, 10);
    return flavour;
}

/* Without a probe, libcuda's file name still tells. 0 if there is no driver. */
static unsigned driver_major(sc_arena *arena, const sc_target *target)
{
    if (target->driver.probed || target->driver.stated)
        return target->driver.cuda / 1000;
    sc_loader loader = sc_target_loader(arena, target, 0);
    sc_candidate found;
    sc_locate(arena, &loader, NULL, SC_LIBCUDA, &found);
    const char *version =
        found.rule ? sc_driver_file_version(sc_real_path(arena, found.place.tree, found.place.path)) : NULL;
    bool exact;
    return version ? sc_cuda_of_driver(version, &exact) / 1000 : 0;
}

static void choose_flavour(sc_arena *arena, const sc_target *target, sc_choice *choice)
{
    unsigned major = driver_major(arena, target);
    const char **best = NULL;
    SC_EACH (path, choice->paths)
        if (sc_flavour_of(*path) && (!major || sc_flavour_of(*path) <= major) &&
            (!best || sc_flavour_of(*path) > sc_flavour_of(*best)))
            best = path;
    if (!best)
        return;
    choice->why =
        major ? sc_format(arena, "the highest installed flavour that a driver for CUDA %u runs", major)
              : "the highest installed flavour, since no driver is known";
    const char *chosen = *best;
    *best = choice->paths.at[0];
    choice->paths.at[0] = chosen;
}

sc_choice sc_find_runtime(sc_arena *arena, const sc_target *target, const sc_runtime *runtime,
                          sc_strings sites)
{
    sc_choice choice = {0};
    for (size_t i = 0; i < sites.count && !choice.paths.count; i++)
        SC_EACH (pattern, runtime->files)
            if (**pattern != '/')
                SC_APPEND(arena, choice.paths, sc_expand_once(arena, target, sites.at[i], *pattern));
    SC_EACH (pattern, runtime->files)
        if (**pattern == '/')
            SC_APPEND(arena, choice.paths, sc_expand_once(arena, target, "/", *pattern));
    choice.why = choice.paths.count > 1 ? "the first that is installed" : "the only one installed";
    if (choice.paths.count > 1)
        choose_flavour(arena, target, &choice);
    return choice;
}

const char *sc_release_of(sc_arena *arena, const sc_profile *profile, sc_place place)
{
    const char *site = sc_site_above(arena, place.path);
    SC_EACH (package, sc_packages_in(arena, place.tree, sc_words(arena, site, "")))
        if (sc_glob_any(profile->packages, package->name))
            return package->version;
    return NULL;
}
