/* /etc/ld.so.cache, in the format of glibc 2.32 and later, or the combined one before it. */
#pragma once

#include "core/format/machine.h"

typedef struct sc_cache_entry {
    const char *name, *path;
    const char *hwcaps; /* the glibc-hwcaps subdirectory that it needs, or NULL */
    uint32_t flags;
} sc_cache_entry;

/* Entries come from the file's bytes, or from a snapshot's list. Either way they are in ldconfig's order. */
typedef struct sc_ldcache {
    sc_bytes table, strings, hwcaps_names;
    size_t count;
    const sc_cache_entry *listed;
} sc_ldcache;

/* A damaged cache is an empty one, as it is to the loader. */
sc_ldcache sc_ldcache_read(sc_bytes bytes);
sc_cache_entry sc_ldcache_entry(const sc_ldcache *cache, size_t index);
/* `hwcaps` lists the subdirectories that the processor can use, best first. */
const char *sc_ldcache_find(const sc_ldcache *cache, const char *name, const sc_abi *abi, sc_strings hwcaps);
