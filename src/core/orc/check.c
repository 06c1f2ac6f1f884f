#include "core/orc/check.h"

#include "core/orc/plan.h"
#include "core/report/report.h"

/* The plan numbers its objects, so that no path is in the text that is searched here. */
static const sc_unit *unit_named_in(sc_arena *arena, const sc_resolution *resolution, const char *errors)
{
    for (size_t i = 0; i < resolution->units.count; i++)
        if (strstr(errors, sc_plan_object_name(arena, i)))
            return resolution->units.at[i];
    return resolution->units.count == 1 ? resolution->units.at[0] : NULL;
}

static const sc_cause *cause_named_in(const char *errors)
{
    if (sc_starts(errors, "In graph ") && strstr(errors, " is out of range of "))
        return &sc_cause_32_bit_addresses;
    if (sc_starts(errors, "Missing definitions in module"))
        return &sc_cause_unsupported_symbol;
    return strcasestr(errors, "unsupported ") ? &sc_cause_unsupported_relocation : &sc_cause_object_damaged;
}

sc_link_result sc_link_failure(sc_arena *arena, const sc_resolution *resolution, const char *errors)
{
    sc_link_result result = {SC_LINK_REFUSED, cause_named_in(errors),
                             unit_named_in(arena, resolution, errors), errors};
    for (size_t i = 0; i < resolution->units.count; i++)
        result.problem = sc_replace(arena, result.problem, sc_plan_object_name(arena, i),
                                    resolution->units.at[i]->object->name);
    return result;
}

static sc_link_state readiness(const sc_resolution *resolution, const sc_link_options *options)
{
    if (options->left_out != SC_LINKED)
        return options->left_out;
    if (!sc_jit_version())
        return SC_LINK_NO_LLVM;
    if ((resolution->search->loader.abi->machine & ~SC_WINDOWS) != SC_NATIVE_MACHINE)
        return SC_LINK_OTHER_MACHINE;
    SC_EACH (unit, resolution->units)
        if ((*unit)->object->timed_out)
            return SC_LINK_TIMED_OUT;
    SC_EACH (module, resolution->modules)
        if ((*module)->names_only)
            return SC_LINK_NO_CODE;
    for (size_t i = 0; i < resolution->modules.count; i++)
        SC_EACH (binding, resolution->outcomes[i].bindings)
            if (!binding->provider && !resolution->outcomes[i].opening)
                return SC_LINK_UNRESOLVED;
    return resolution->duplicates.count ? SC_LINK_DUPLICATES : SC_LINKED;
}

sc_link_result sc_link_check(sc_arena *arena, const sc_resolution *resolution, const sc_link_options *options)
{
    sc_link_state state = resolution->units.count ? readiness(resolution, options) : SC_LINK_NO_CODE;
    if (state == SC_LINKED || state == SC_LINK_LEFT_TO_LOAD || state == SC_LINK_LEFT_TO_JIT)
        SC_EACH (unit, resolution->units) {
            const sc_cause *obstacle = sc_obstacle_in(arena, resolution, *unit, options);
            if (obstacle)
                return (sc_link_result){SC_LINK_REFUSED, obstacle, *unit};
        }
    if (state != SC_LINKED)
        return (sc_link_result){state};

    sc_plan plan = sc_plan_link(arena, resolution, SC_FOR_CHECK);
    sc_subprocess_result answer = sc_isolated_link(arena, &options->isolation, &plan.jit);
    if (!answer.started)
        return (sc_link_result){SC_LINK_NO_PROCESS, .problem = answer.failure};
    if (answer.timed_out)
        return (sc_link_result){SC_LINK_TIMED_OUT};
    if (answer.failure)
        return sc_link_failure(arena, resolution, sc_format(arena, "LLVM %s", answer.failure));
    return answer.output.size ? sc_link_failure(arena, resolution, (const char *)answer.output.data)
                              : (sc_link_result){SC_LINKED};
}
