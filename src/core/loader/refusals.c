#include "core/loader/open.h"

#include <stdlib.h>

/* The value of a name in GLIBC_TUNABLES, or `otherwise`. */
static uint64_t tunable(const sc_loader *loader, const char *assignment, uint64_t otherwise)
{
    const char *at = loader->tunables ? strstr(loader->tunables, assignment) : NULL;
    return at ? strtoul(at + strlen(assignment), NULL, 0) : otherwise;
}

/* dl-tls.c keeps 1664 bytes spare, of which 512 are the tunable's. */
uint64_t sc_static_tls_room(const sc_loader *loader)
{
    enum { SURPLUS = 1664, OPTIONAL = 512 };
    return SURPLUS - OPTIONAL + tunable(loader, "glibc.rtld.optional_static_tls=", OPTIONAL);
}

/* From 2.41 on, dlopen no longer makes the stack executable, unless it is so already. */
static bool refuses_executable_stack(const sc_process *process)
{
    enum { FORCED = 2 };
    SC_EACH (library, process->started_with)
        if ((*library)->dso->wants_executable_stack)
            return false;
    return sc_glibc_release(process) >= 41 && tunable(process->loader, "glibc.rtld.execstack=", 1) != FORCED;
}

/* From 2.33 on, on x86. Each level above the first has a glibc-hwcaps directory. */
static bool lacks_isa_level(const sc_process *process, unsigned level)
{
    return level > process->loader->hwcaps.count + 1 && sc_glibc_release(process) >= 33;
}

/* An older glibc would pass over DT_RELR and leave pointers wrong, so linkers add a version that only a newer
 * one has, and a newer one insists on it. */
static bool has_unmarked_relr(const sc_dso *dso)
{
    bool needs_versions = false;
    SC_EACH (version, dso->versions) {
        if (sc_equal(version->name, "GLIBC_ABI_DT_RELR"))
            return false;
        needs_versions |= version->file != NULL;
    }
    return needs_versions && sc_contains(dso->needed, SC_LIBC);
}

/* dl-version.c asserts that the library which a version need names is loaded. */
static const char *stale_version_need(const sc_process *process, const sc_dso *dso)
{
    SC_EACH (version, dso->versions)
        if (version->file && !sc_contains(dso->needed, version->file) &&
            !sc_map_get(&process->by_name, version->file))
            return version->file;
    return NULL;
}

static void refuse(sc_process *process, sc_opening *opening, sc_library *library, sc_fault_kind kind)
{
    SC_PUSH(process->arena, opening->faults, {kind, library, library->place.path});
}

static void check_library(sc_process *process, sc_opening *opening, sc_library *library, bool at_start)
{
    const sc_dso *dso = library->dso;
    const char *stale =
        opening->faults.count || opening->assumed.count ? NULL : stale_version_need(process, dso);
    if (library->file->on_noexec_mount)
        refuse(process, opening, library, SC_NOEXEC_MOUNT);
    /* The kernel, which maps a program, minds neither of the next two. */
    else if (dso->has_odd_header && !dso->is_program)
        refuse(process, opening, library, SC_BAD_HEADER);
    else if (dso->is_misaligned && !dso->is_program)
        refuse(process, opening, library, SC_MISALIGNED);
    else if (dso->refuses_dlopen && !at_start)
        refuse(process, opening, library, SC_NO_DLOPEN);
    else if (dso->wants_executable_stack && !at_start && refuses_executable_stack(process))
        refuse(process, opening, library, SC_EXECUTABLE_STACK);
    else if (lacks_isa_level(process, dso->isa_level))
        refuse(process, opening, library, SC_ISA_LEVEL);
    else if (dso->has_relr && has_unmarked_relr(dso))
        refuse(process, opening, library, SC_UNMARKED_RELR);
    else if (stale)
        SC_PUSH(process->arena, opening->faults, {SC_STALE_VERSION_NEED, library, stale});
}

static bool is_mapped_already(const sc_library *library)
{
    return library->from_start || library->rule == SC_BY_RESIDENCE || library->rule == SC_BY_PRELOAD;
}

/* Static TLS is laid out when a process starts, and what is opened later must fit into what is spare. The
 * block's alignment leaves up to 63 bytes more, so only what cannot fit even then is refused. */
static void check_static_tls(sc_process *process, sc_opening *opening)
{
    enum { BLOCK_ALIGNMENT = 64 };
    uint64_t used = 0;
    sc_library *largest = NULL;
    SC_EACH (at, opening->scope) {
        sc_library *library = *at;
        uint64_t size = library->dso->static_tls_size;
        if (!size || is_mapped_already(library))
            continue;
        used += library->dso->static_tls_align > BLOCK_ALIGNMENT ? UINT32_MAX : SC_MIN(size, UINT32_MAX);
        if (!largest || size > largest->dso->static_tls_size)
            largest = library;
    }
    if (used >= sc_static_tls_room(process->loader) + BLOCK_ALIGNMENT)
        refuse(process, opening, largest, SC_STATIC_TLS);
}

void sc_check_refusals(sc_process *process, sc_opening *opening, bool at_start)
{
    SC_EACH (library, opening->closure)
        if (!(*library)->linked && !(*library)->from_start && (*library)->rule != SC_BY_RESIDENCE)
            check_library(process, opening, *library, at_start);
    if (!at_start && !opening->root->dso->is_program)
        check_static_tls(process, opening);
}
