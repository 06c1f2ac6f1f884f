/* The environment variables that matter to a check, and those that were meant to. */
#include "base/quote.h"
#include "target/target.h"

static bool is_read(sc_arena *arena, const sc_target *target, const char *name)
{
    SC_EACH (profile, target->profiles)
        if (sc_equal((*profile)->variable, name) || sc_is_mistyped(arena, *profile, name))
            return true;
    return sc_equal(name, "LD_LIBRARY_PATH") || sc_equal(name, "LD_PRELOAD") ||
           sc_equal(name, "CUDA_VISIBLE_DEVICES") || sc_contains(target->search_variables, name);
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

static bool is_in_use(const sc_target *target, const char *name)
{
    SC_EACH (profile, target->profiles)
        if (sc_equal((*profile)->variable, name))
            return true;
    return sc_contains(target->search_variables, name);
}

void sc_report_mistyped(symcheck_report *report, const sc_target *target)
{
    sc_arena *arena = report->arena;
    SC_EACH (profile, target->profiles)
        SC_EACH (variable, target->environment) {
            if (!sc_is_mistyped(arena, *profile, variable->name) || is_in_use(target, variable->name))
                continue;
            const char *meant = (*profile)->variable, *name = sc_shell_word(arena, variable->name);
            sc_finding *finding =
                sc_report_add(report, SC_VARIABLE_MISTYPED, SYMCHECK_WARNING, variable->name,
                              "%s is set, but %s reads %s", variable->name, (*profile)->title, meant);
            finding->shown.cause =
                sc_format(arena, "nothing reads %s, so its value has no effect", variable->name);
            finding->shown.fix = sc_format(
                arena, "unset %s, and set %s if the libraries are to be chosen by hand", name, meant);
        }
}
