#include "check/diagnose/diagnosers.h"

#include "core/loader/open.h"

#include <inttypes.h>

static const sc_cause *const causes[] = {
    [SC_NOEXEC_MOUNT] = &sc_cause_noexec_mount,
    [SC_BAD_HEADER] = &sc_cause_elf_header_refused,
    [SC_MISALIGNED] = &sc_cause_misaligned_segment,
    [SC_NO_DLOPEN] = &sc_cause_linked_with_nodlopen,
    [SC_EXECUTABLE_STACK] = &sc_cause_executable_stack,
    [SC_ISA_LEVEL] = &sc_cause_isa_level,
    [SC_UNMARKED_RELR] = &sc_cause_relr_without_version,
    [SC_STALE_VERSION_NEED] = &sc_cause_stale_version_need,
    [SC_STATIC_TLS] = &sc_cause_static_tls_exhausted,
};

void sc_report_refusal(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    const sc_library *library = fault->needer;
    sc_finding *finding = sc_report_add(diagnosis->report, causes[fault->kind], SC_FAILS,
                                        sc_name_of_library(diagnosis, library), NULL);
    sc_describe_load(diagnosis, finding, library, false);
    finding->origin =
        fault->kind == SC_NOEXEC_MOUNT ? "" : sc_real_path(arena, library->place.tree, library->place.path);
    if (fault->kind == SC_STATIC_TLS || fault->kind == SC_NO_DLOPEN || fault->kind == SC_EXECUTABLE_STACK)
        finding->fault = SC_ONLY_WITH_DLOPEN;
    if (fault->kind == SC_ISA_LEVEL)
        sc_add_facts(finding, SC_FACTS({"isa_level", sc_format(arena, "%u", library->dso->isa_level)}));
    if (fault->kind == SC_STALE_VERSION_NEED)
        sc_add_facts(finding, SC_FACTS({"library_name", fault->name}));
    if (fault->kind != SC_STATIC_TLS)
        return;
    uint64_t size = library->dso->static_tls_size,
             room = sc_static_tls_room(&diagnosis->resolution->search->loader);
    sc_add_facts(finding, SC_FACTS({"static_tls", sc_format(arena, "%" PRIu64, size)},
                                   {"static_tls_room", sc_format(arena, "%" PRIu64, room)},
                                   {"_tunable", sc_format(arena, "%" PRIu64, size + room)}));
    /* What is there at the start has all the room it needs. */
    if (library->parent)
        sc_set_fix(finding, sc_fix_preload(diagnosis, library->place, sc_list_of(arena, fault->name)));
}
