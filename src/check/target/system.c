#include "check/target/facts.h"

#include "check/target/environment.h"
#include "core/loader/process.h"

/* The value of the first line that reads NAME=VALUE, without its quotes; NULL if there is none. */
static const char *setting_in(sc_arena *arena, const sc_target *target, const char *path, const char *name)
{
    sc_strings lines = sc_words(arena, sc_read_text(arena, target->tree, path), "\n");
    SC_EACH (line, lines) {
        const char *sign = strchr(*line, '=');
        if (sign && sc_equal(sc_trim(arena, sc_dup_n(arena, *line, (size_t)(sign - *line))), name))
            return sc_trim(arena, sc_replace(arena, sign + 1, "\"", ""));
    }
    return NULL;
}

sc_value *sc_describe_system(sc_arena *arena, sc_target *target)
{
    sc_value *system = sc_value_new(arena, SC_OBJECT);
    sc_interpreter python = sc_interpreter_of_target(arena, target);
    sc_loader loader = sc_target_loader(arena, target, 0);
    loader.host = sc_list_of(arena, SC_LIBC);
    unsigned glibc = sc_glibc_release(sc_process_new(arena, &loader));
    sc_set_text(system, "os",
                sc_is_windows(&loader) ? "Windows"
                                       : setting_in(arena, target, "/etc/os-release", "PRETTY_NAME"));
    sc_set_text(system, "architecture", loader.abi->name);
    sc_set_text(system, "glibc", glibc ? sc_format(arena, "2.%u", glibc) : NULL);
    if (python.file)
        sc_set_text(
            system, "python",
            sc_format(arena, "%s at %s", python.version ? python.version : "a version", python.place.path));
    return system;
}
