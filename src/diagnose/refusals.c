#include "diagnose/refusals.h"

#include "diagnose/fixes.h"
#include "loader/refusals.h"

#include <inttypes.h>

#define REFUSAL(id, cause, fix)                                                                              \
    {id, SC_LIBRARY_UNUSABLE, "the loader refuses {subject}" SC_WHEN, cause, fix, SC_CHAIN}

static const sc_cause causes[] = {
    [SC_NOEXEC_MOUNT] = REFUSAL(
        "noexec-mount",
        "its file system is mounted noexec; the loader says \"failed to map segment from shared object\"",
        "mount it with exec, or move it; for a JIT's cache, point TRITON_CACHE_DIR, TORCHINDUCTOR_CACHE_DIR "
        "or its like at another file system"),
    [SC_BAD_HEADER] =
        REFUSAL("elf-header-refused", "its ELF header is for another system's ABI, or is damaged",
                "use a build for Linux with glibc, or copy it again"),
    [SC_MISALIGNED] = REFUSAL("misaligned-segment",
                              "a segment's address and its offset in the file are not aligned alike to a "
                              "page, as after a small max-page-size, or strip after an old patchelf",
                              "link it again with the default page size, and strip it before patchelf"),
    [SC_NO_DLOPEN] = REFUSAL("linked-with-nodlopen",
                             "it was linked with -z nodlopen, so it can be loaded only when a program starts",
                             "link it without -z nodlopen, or name it in LD_PRELOAD"),
    [SC_EXECUTABLE_STACK] =
        REFUSAL("executable-stack",
                "it asks for an executable stack, which dlopen no longer grants from glibc 2.41 on",
                "patchelf --clear-execstack {subject:sh}  # or link it with -z noexecstack"),
    [SC_ISA_LEVEL] =
        REFUSAL("isa-level", "it is marked as needing x86-64-v{isa_level}, which this processor is not",
                "use a build for an earlier x86-64 level, or a newer processor"),
    [SC_UNMARKED_RELR] = REFUSAL("relr-without-version",
                                 "it has DT_RELR relocations without the version need GLIBC_ABI_DT_RELR, as "
                                 "lld's --pack-dyn-relocs=relr makes them",
                                 "link it with -z pack-relative-relocs instead"),
    [SC_STALE_VERSION_NEED] =
        REFUSAL("stale-version-need",
                "it needs symbol versions of {library_name}, which it no longer loads, as after patchelf "
                "--remove-needed; the loader then ends the process with a failed assertion",
                "start from the original file, and rename the dependency with patchelf --replace-needed"),
    [SC_STATIC_TLS] =
        REFUSAL("static-tls-exhausted",
                "it needs {static_tls} bytes of static TLS, and all that a process opens with dlopen shares "
                "{static_tls_room}; the loader says \"cannot allocate memory in static TLS block\"",
                "export GLIBC_TUNABLES=glibc.rtld.optional_static_tls={_tunable}  # or compile it with "
                "-ftls-model=global-dynamic"),
};

void sc_report_refusal(sc_diagnosis *diagnosis, const sc_fault *fault)
{
    sc_arena *arena = diagnosis->arena;
    const sc_library *library = fault->needer;
    sc_finding *finding = sc_report_add(diagnosis->report, &causes[fault->kind], SYMCHECK_ERROR,
                                        sc_name_of_library(diagnosis, library), NULL);
    sc_describe_load(diagnosis, finding, library, false);
    finding->group =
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
