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
    if (python.file)
        sc_set_text(
            system, "python",
            sc_format(arena, "%s at %s", python.version ? python.version : "a version", python.place.path));
    return system;
}
