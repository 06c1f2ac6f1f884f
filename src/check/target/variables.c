#include "check/target/target.h"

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
