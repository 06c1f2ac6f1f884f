/* The public functions that set a target up. */
#include "check/settings.h"

#include <stdlib.h>

const char *symcheck_version(void)
{
    return SC_VERSION;
}

symcheck_target *symcheck_target_new(void)
{
    symcheck_target *target = calloc(1, sizeof *target);
    if (target && !sc_settings_start(target)) {
        symcheck_target_free(target);
        return NULL;
    }
    return target;
}

void symcheck_target_free(symcheck_target *target)
{
    if (target)
        sc_arena_release(&target->arena);
    free(target);
}

const char *symcheck_target_add(symcheck_target *target, symcheck_setting setting, const char *value)
{
    return target ? sc_settings_add(target, setting, value) : sc_out_of_memory;
}

void symcheck_target_set_flags(symcheck_target *target, unsigned flags)
{
    if (target)
        target->flags = flags;
}

void symcheck_target_interrupt(symcheck_target *target)
{
    if (target)
        atomic_store(&target->interrupted, true);
}
