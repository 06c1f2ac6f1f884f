#include "stack/world.h"

#define DEFAULT_HOST "libc.so.6:libm.so.6:libstdc++.so.6:libgcc_s.so.1"

static sc_strings processor_levels(sc_arena *arena)
{
    sc_strings levels = {0};
#if defined(__x86_64__)
    bool second = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
    bool third = second && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                 __builtin_cpu_supports("fma");
    if (third && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        SC_PUSH(arena, levels, "x86-64-v4");
    if (third)
        SC_PUSH(arena, levels, "x86-64-v3");
    if (second)
        SC_PUSH(arena, levels, "x86-64-v2");
#else
    (void)arena;
#endif
    return levels;
}

void sc_world_look_around(sc_arena *arena, sc_world *world)
{
    world->working_directory = world->root ? "/" : sc_absolute(arena, ".");
    world->hwcaps = processor_levels(arena);
    world->cache = sc_ldcache_read(sc_open(arena, world->tree, "/etc/ld.so.cache")->is.bytes);
}

const char *sc_world_variable(const sc_world *world, const char *name)
{
    /* A later one overrides an earlier one. */
    for (size_t i = world->environment.count; i-- > 0;)
        if (world->environment.at[i].name[0] == name[0] && sc_equal(world->environment.at[i].name, name))
            return world->environment.at[i].value;
    return NULL;
}

sc_place sc_world_place(sc_arena *arena, const sc_world *world, const char *typed)
{
    const char *path = sc_absolute(arena, typed);
    if (world->tree == world->local)
        return (sc_place){world->local, path};
    if (world->root) {
        const char *within =
            sc_path(arena, sc_real_path(arena, world->local, sc_dirname(arena, path)), sc_basename(path));
        size_t size = strlen(world->root);
        if (sc_starts(within, world->root) && (within[size] == '/' || !within[size]))
            return (sc_place){world->tree, within[size] ? within + size : "/"};
        /* This machine's /usr/lib must not stand in for what the image lacks. */
        return (sc_place){typed[0] == '/' ? world->tree : world->local, path};
    }
    bool unknown =
        sc_open(arena, world->tree, path)->is.kind == SC_UNRECORDED && !sc_exists(arena, world->tree, path);
    return (sc_place){unknown && sc_exists(arena, world->local, path) ? world->local : world->tree, path};
}

sc_loader sc_world_loader(sc_arena *arena, const sc_world *world, sc_machine machine)
{
    const char *host = world->host ? world->host : DEFAULT_HOST;
    sc_loader loader = {
        .tree = world->tree,
        .abi = sc_abi_of(machine ? machine : SC_NATIVE_MACHINE),
        .cache = world->cache,
        .working_directory = world->working_directory,
        .library_path = sc_world_variable(world, "LD_LIBRARY_PATH"),
        .preload = sc_world_variable(world, "LD_PRELOAD"),
        .host = sc_words(arena, sc_equal(host, "none") ? NULL : host, ":,"),
        .lazy = world->lazy,
        .this_process = world->this_process,
    };
    if (loader.abi->machine == EM_X86_64)
        loader.hwcaps = world->hwcaps;
    /* This process has what it has: the loader asks it. */
    if (world->this_process && !world->host)
        loader.host.count = 1;
    return loader;
}

bool sc_world_has_device(const sc_world *world)
{
    return world->driver.probed || world->driver.stated || world->driver.gpus.count;
}
