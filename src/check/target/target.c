#include "check/target/target.h"

#include "check/target/node.h"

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

/* An unpacked root has the architecture of its own programs. */
static sc_machine machine_of_root(sc_arena *arena, const sc_target *target)
{
    if (target->container && target->container->machine)
        return target->container->machine;
    const char *windows = sc_find_in_any_case(arena, (sc_place){target->tree, "/"}, "Windows");
    if (windows && sc_find_in_any_case(arena, (sc_place){target->tree, windows}, "System32"))
        return SC_WINDOWS_X86_64;
    SC_EACH (program, SC_STRINGS("/bin/sh", "/usr/bin/env", "/usr/bin/python3")) {
        const sc_file *file = sc_open(arena, target->tree, *program);
        if (file->is.dso)
            return file->is.machine;
    }
    bool has_x86 = sc_exists(arena, target->tree, "/lib64/ld-linux-x86-64.so.2");
    return !has_x86 && sc_exists(arena, target->tree, "/lib/ld-linux-aarch64.so.1") ? EM_AARCH64 : 0;
}

void sc_target_look_around(sc_arena *arena, sc_target *target)
{
    target->working_directory = target->root ? "/" : sc_absolute(arena, ".");
    if (target->container && sc_after(target->container->working_directory, "/"))
        target->working_directory = target->container->working_directory;
    target->machine = target->root ? machine_of_root(arena, target) : 0;

    target->hwcaps = processor_levels(arena);
    target->cache = sc_ldcache_read(sc_bytes_of(arena, sc_open(arena, target->tree, "/etc/ld.so.cache")));
}

sc_variables sc_variables_of(sc_arena *arena, sc_strings texts)
{
    sc_variables variables = {0};
    SC_EACH (text, texts)
        if (strchr(*text, '='))
            SC_PUSH(arena, variables, {sc_until(arena, *text, "="), strchr(*text, '=') + 1});
    return variables;
}

const char *sc_target_variable(const sc_target *target, const char *name)
{
    /* A later one overrides an earlier one. */
    for (size_t i = target->environment.count; i-- > 0;)
        if (target->environment.at[i].name[0] == name[0] && sc_equal(target->environment.at[i].name, name))
            return target->environment.at[i].value;
    return NULL;
}

const char *sc_target_value(const sc_target *target, const char *name)
{
    const char *value = sc_target_variable(target, name);
    return value && *value ? value : NULL;
}

bool sc_is_jit_variable(const sc_target *target, const char *name)
{
    SC_EACH (profile, target->profiles)
        if (sc_equal((*profile)->variable, name))
            return true;
    return false;
}

sc_strings sc_target_variables(sc_arena *arena, const sc_target *target)
{
    sc_strings environment = {0};
    SC_EACH (variable, target->environment)
        if (variable->value && variable->value == sc_target_variable(target, variable->name))
            SC_PUSH(arena, environment, sc_format(arena, "%s=%s", variable->name, variable->value));
    return environment;
}

sc_place sc_target_place(sc_arena *arena, const sc_target *target, const char *typed)
{
    const char *path = sc_absolute(arena, typed);
    if (target->tree == target->local)
        return (sc_place){target->local, path};
    if (target->root) {
        const char *within =
            sc_path(arena, sc_real_path(arena, target->local, sc_dirname(arena, path)), sc_basename(path));
        size_t size = strlen(target->root);
        if (sc_starts(within, target->root) && (within[size] == '/' || !within[size]))
            return (sc_place){target->tree, within[size] ? within + size : "/"};
        /* This machine's /usr/lib must not stand in for what the image lacks. */
        return (sc_place){*sc_path_from_host(arena, typed) == '/' ? target->tree : target->local, path};
    }
    bool unknown =
        sc_open(arena, target->tree, path)->is.kind == SC_UNRECORDED && !sc_exists(arena, target->tree, path);
    return (sc_place){unknown && sc_exists(arena, target->local, path) ? target->local : target->tree, path};
}

sc_loader sc_target_loader(sc_arena *arena, const sc_target *target, sc_machine machine)
{
    const char *host = target->host ? target->host : DEFAULT_HOST;
    machine = machine ? machine : target->machine;
    sc_loader loader = {
        .tree = target->tree,
        .abi = sc_abi_of(machine ? machine : SC_NATIVE_MACHINE),
        .cache = target->cache,
        .working_directory = target->working_directory,
        .library_path = sc_target_variable(target, "LD_LIBRARY_PATH"),
        .preload = sc_target_variable(target, "LD_PRELOAD"),
        .tunables = sc_target_variable(target, "GLIBC_TUNABLES"),
        .host = sc_words(arena, sc_equal(host, "none") ? NULL : host, ":,"),
        .lazy = target->lazy,
        .this_process = target->this_process,
        .lacks = sc_nodes_lack,
        .target = target,
    };
    if (sc_is_windows(&loader)) {
        loader = (sc_loader){target->tree, loader.abi, .working_directory = target->working_directory};
        sc_add_windows_folders(arena, target, NULL, &loader);
        return loader;
    }
    if (loader.abi->machine == EM_X86_64)
        loader.hwcaps = target->hwcaps;
    /* This process has what it has: the loader asks it. */
    if (target->this_process && !target->host)
        loader.host.count = 1;
    return loader;
}

bool sc_target_has_device(const sc_target *target)
{
    return target->driver.probed || target->driver.stated || target->driver.gpus.count;
}

sc_strings sc_directories_in(sc_arena *arena, const sc_target *target, const char *variable)
{
    const char *list = sc_target_variable(target, variable);
    sc_strings paths = SC_NATIVE_MACHINE & SC_WINDOWS ? sc_windows_path_list(arena, target, list)
                                                      : sc_words(arena, list, ":");
    SC_EACH (path, paths)
        *path = sc_path(arena, target->working_directory, *path);
    return paths;
}

const char *sc_which(sc_arena *arena, const sc_target *target, const char *name)
{
    name = SC_NATIVE_MACHINE & SC_WINDOWS ? sc_format(arena, "%s.exe", name) : name;
    SC_EACH (directory, sc_directories_in(arena, target, "PATH")) {
        const char *path = sc_path(arena, *directory, name);
        if (sc_exists(arena, target->tree, path) && !sc_is_directory(arena, target->tree, path))
            return path;
    }
    return NULL;
}

const char *sc_device_scope(sc_arena *arena, const sc_target *target)
{
    sc_strings gpus = {0};
    SC_EACH (gpu, target->driver.gpus)
        sc_add_once(arena, &gpus, sc_gpu_name(arena, gpu->arch));
    const sc_driver *named = target->node_driver ? target->node_driver : &target->driver;
    const char *driver = named->cuda ? sc_driver_name(arena, named) : NULL;
    if (gpus.count)
        return sc_format(arena, ", for %s on %s", sc_join(arena, gpus, ", "), driver ? driver : "any driver");
    return driver ? sc_format(arena, ", for any GPU on %s", driver) : ", but not against a GPU or a driver";
}
