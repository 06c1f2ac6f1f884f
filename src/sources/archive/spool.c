#include "sources/archive/spool.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGEST_IN_MEMORY = 1 << 20, ALL_IN_MEMORY = 32 << 20, ALIGNMENT = 64 };

struct sc_spool {
    atomic_int descriptor;
    atomic_uint_least64_t in_memory, end;
};

static void close_spool(void *resource)
{
    const sc_spool *spool = resource;
    if (spool->descriptor >= 0)
        close(spool->descriptor);
}

sc_spool *sc_spool_new(sc_arena *arena)
{
    sc_spool *spool = SC_NEW(arena, sc_spool);
    spool->descriptor = -1;
    sc_defer(arena, close_spool, spool);
    return spool;
}

bool sc_spool_reserve(sc_arena *arena, sc_spool *spool, uint64_t size, sc_backing *room)
{
    if (!size || (size <= LARGEST_IN_MEMORY && (spool->in_memory += size) <= ALL_IN_MEMORY))
        return false;
    if (spool->descriptor < 0) {
        int none = -1, descriptor = sc_temporary_file(arena);
        /* A read-only container may have no TMPDIR, and then memory is all there is. */
        if (descriptor < 0 && (descriptor = memfd_create("symcheck-spool", MFD_CLOEXEC)) < 0) {
            sc_fail_if_exhausted(arena, errno);
            return false;
        }
        if (!atomic_compare_exchange_strong(&spool->descriptor, &none, descriptor))
            close(descriptor);
    }
    *room =
        (sc_backing){.descriptor = spool->descriptor,
                     .offset = atomic_fetch_add(&spool->end, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT),
                     .size = size};
    return true;
}
