#include "check/diagnose/diagnosers.h"

/* "libcudart.so" for "lib64/libcudart_static.a(cudart_static.o)"; NULL for what is no archive's member. */
static const char *shared_library_for(sc_arena *arena, const char *member)
{
    const char *end = strstr(member, ".a(");
    const char *archive = end ? sc_basename(sc_dup_n(arena, member, (size_t)(end - member))) : "";
    return sc_starts(archive, "lib") ? sc_format(arena, "%s.so", sc_replace(arena, archive, "_static", ""))
                                     : NULL;
}

void sc_report_link_failure(symcheck_report *report, const sc_link_result *link)
{
    sc_arena *arena = report->arena;
    const sc_cause *cause = link->cause;
    const char *subject = link->unit ? link->unit->object->name : link->library;
    bool is_for_stock = cause == &sc_cause_thread_locals_in_stock_lljit,
         has_own_fix = is_for_stock || cause == &sc_cause_object_damaged ||
                       cause == &sc_cause_constructors_outside_lookup;
    const char *shared = has_own_fix || !link->unit ? NULL : shared_library_for(arena, subject);
    sc_strings symbols = {0};
    if (is_for_stock || cause == &sc_cause_static_tls_model)
        symbols = sc_symbols_referenced(arena, (sc_unit *)link->unit, SC_THREAD_LOCAL_REFERENCE);
    bool is_of_llvm = link->state == SC_LINK_REFUSED;
    sc_report_add(
        report, shared ? &sc_cause_static_library_not_for_jit : cause, SC_FAILS,
        subject ? subject : "the modules",
        SC_FACTS({"llvm_messages", .list = sc_words(arena, is_of_llvm ? link->problem : NULL, "\n")},
                 {"problem", is_of_llvm ? NULL : link->problem}, {"shared_library", shared},
                 {"symbols", .list = symbols}));
}

static void report_fragile(symcheck_report *report, const sc_resolution *resolution, sc_unit *unit)
{
    sc_arena *arena = report->arena;
    sc_strings near = {0}, variables = sc_symbols_referenced(arena, unit, SC_THREAD_LOCAL_REFERENCE);
    SC_EACH (need, unit->object->needs)
        if ((sc_unit_references(arena, unit)[need->index] & SC_NEAR_REFERENCE) &&
            !sc_defining_unit(resolution, need->name) && !sc_is_linker_made(resolution, need->name))
            SC_PUSH(arena, near, need->name);
    if (near.count)
        sc_report_add(report, &sc_cause_32_bit_offsets_to_libraries, SC_MAY_FAIL, unit->object->name,
                      SC_FACTS({"symbols", .list = near}));
    if (variables.count)
        sc_report_add(report, &sc_cause_thread_locals_need_runtime, SC_HARMLESS, unit->object->name,
                      SC_FACTS({"symbols", .list = variables}));
}

static const char *state_of(sc_arena *arena, const sc_resolution *resolution, const sc_module *module,
                            sc_link_state state)
{
    static const char *const states[] = {
        [SC_LINKED] = "linked",
        [SC_LINK_REFUSED] = "failed",
        [SC_LINK_NOT_WANTED] = "not done: it was not asked for",
        [SC_LINK_LEFT_TO_JIT] = "not done: another JIT will link it",
        [SC_LINK_LEFT_TO_LOAD] = "not done: the load links it",
        [SC_LINK_NO_LLVM] = "not done: this build of symcheck has no LLVM",
        [SC_LINK_NO_CODE] = "not done: only names were given",
        [SC_LINK_UNRESOLVED] = "not done: symbols are unresolved",
        [SC_LINK_DUPLICATES] = "not done: symbols are defined twice",
        [SC_LINK_NO_PROCESS] = "not done: no process could be started for it",
        [SC_LINK_TIMED_OUT] = "not done: LLVM ran out of time",
    };
    if (!module->objects.count)
        return module->file->is.dso ? "not done: the system loader links it"
                                    : "not done: it holds no host code";
    if (state == SC_LINK_OTHER_MACHINE)
        return sc_format(arena, "not done: the code is for %s, and the JIT here for %s",
                         resolution->search->loader.abi->name, sc_machine_name(arena, SC_NATIVE_MACHINE));
    return states[state];
}

void sc_report_link(symcheck_report *report, const sc_resolution *resolution, const sc_link_result *link)
{
    for (size_t i = 0; i < resolution->modules.count; i++)
        report->modules.at[i]->link =
            state_of(report->arena, resolution, resolution->modules.at[i], link->state);
    const char *first = resolution->units.count ? resolution->units.at[0]->object->name : NULL;
    if (link->state == SC_LINK_REFUSED)
        sc_report_link_failure(report, link);
    else if (link->state == SC_LINK_OTHER_MACHINE)
        sc_report_add(report, &sc_cause_link_for_other_machine, SC_HARMLESS, first,
                      SC_FACTS({"machine", resolution->search->loader.abi->name}))
            ->origin = "";
    else if (link->state == SC_LINK_NO_PROCESS)
        sc_report_add(report, &sc_cause_link_process_not_started, SC_MAY_FAIL, first,
                      SC_FACTS({"problem", link->problem}))
            ->origin = "";
    else if (link->state == SC_LINK_TIMED_OUT)
        sc_report_add(report, &sc_cause_link_timed_out, SC_MAY_FAIL, first,
                      SC_FACTS({"llvm", sc_jit_version()}));
    else if (link->state == SC_LINKED)
        SC_EACH (unit, resolution->units)
            if ((*unit)->object->elf.bytes.data && !(*unit)->object->coff.data)
                report_fragile(report, resolution, *unit);
}
