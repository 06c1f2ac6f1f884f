#include "check/target/environment.h"
#include "core/loader/process.h"

sc_value *sc_describe_system(sc_arena *arena, sc_target *target)
{
    sc_value *system = sc_value_new(arena, SC_OBJECT);
    sc_interpreter python = sc_interpreter_of_target(arena, target);
    sc_loader loader = sc_target_loader(arena, target, 0);
    loader.host = sc_list_of(arena, SC_LIBC);
    unsigned glibc = sc_glibc_release(sc_process_new(arena, &loader));
    const char *name =
        sc_venv_setting(arena, sc_read_text(arena, target->tree, "/etc/os-release"), "PRETTY_NAME");
    name = sc_is_windows(&loader) ? "Windows" : name;
    sc_set_text(system, "os", name ? sc_replace(arena, name, "\"", "") : NULL);
    sc_set_text(system, "architecture", loader.abi->name);
    sc_set_text(system, "glibc", glibc ? sc_format(arena, "2.%u", glibc) : NULL);
    const char *version = python.version ? python.version : "a version";
    sc_set_text(system, "python",
                python.file ? sc_format(arena, "%s at %s", version, python.place.path) : NULL);
    return system;
}

static bool is_read(sc_arena *arena, const sc_target *target, const char *name)
{
    SC_EACH (profile, target->profiles) {
        if (sc_equal((*profile)->variable, name) || sc_is_mistyped(arena, *profile, name))
            return true;
        SC_EACH (part, (*profile)->toolchain)
            if (sc_matches(part->value, "variables", name))
                return true;
    }
    return sc_contains(SC_STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "CUDA_VISIBLE_DEVICES",
                                  "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT"),
                       name) ||
           sc_contains(target->search_variables, name);
}

sc_variables sc_variables_read(sc_arena *arena, const sc_target *target)
{
    sc_strings names = {0};
    SC_EACH (variable, target->environment)
        if (is_read(arena, target, variable->name)) {
            sc_add_once(arena, &names, variable->name);
            /* To say what a ~ was meant for. */
            if (variable->value && strchr(variable->value, '~'))
                sc_add_once(arena, &names, "HOME");
        }
    sc_sort(names);
    sc_variables read = {0};
    SC_EACH (name, names)
        if (sc_target_variable(target, *name))
            SC_PUSH(arena, read, {*name, sc_target_variable(target, *name)});
    return read;
}
