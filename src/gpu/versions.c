#include "gpu/driver.h"

#include "core/format/file_names.h"
#include "core/knowledge/tables.h"

#include <ctype.h>
#include <stdlib.h>

static unsigned cuda_of(const sc_value *row)
{
    return sc_cuda_parse(sc_get_text(row, "cuda"));
}

unsigned sc_cuda_of_driver(const char *version, bool *exact)
{
    unsigned cuda = 0;
    SC_EACH (row, sc_known_drivers.members) {
        const char *first = sc_get_text(row->value, "driver");
        if (!first)
            break;
        if (sc_version_compare(first, version) <= 0)
            cuda = cuda_of(row->value);
        *exact = strtoul(version, NULL, 10) <= strtoul(first, NULL, 10);
    }
    return cuda;
}

unsigned sc_branch_of_cuda(unsigned cuda)
{
    SC_EACH (row, sc_known_drivers.members)
        if (cuda_of(row->value) >= cuda && sc_get(row->value, "first"))
            return (unsigned)strtoul(sc_get_text(row->value, "driver"), NULL, 10);
    return 0;
}

const char *sc_driver_for(sc_arena *arena, unsigned cuda)
{
    unsigned branch = sc_branch_of_cuda(cuda);
    if (!branch)
        return sc_format(arena, "a driver for CUDA %s or later", sc_cuda_name(arena, cuda));
    return sc_format(arena, "driver %u or later (CUDA %s)", branch, sc_cuda_name(arena, cuda));
}

unsigned sc_cuda_of_ptx(unsigned isa)
{
    unsigned cuda = 0;
    SC_EACH (row, sc_known_drivers.members) {
        unsigned known = sc_isa_parse(sc_get_text(row->value, "ptx"));
        /* An ISA past the table needs a later release for each step. */
        if (known && known <= isa)
            cuda = cuda_of(row->value) + (isa - known) * 10;
    }
    return cuda;
}

const sc_value *sc_gpu_row(unsigned arch)
{
    SC_EACH (row, sc_known_gpus.members)
        if (strtoul(sc_get_text(row->value, "arch") + strlen("sm_"), NULL, 10) == arch)
            return row->value;
    return NULL;
}

static const sc_value *library_row(const char *name)
{
    SC_EACH (row, sc_known_cuda_libraries.members)
        if (sc_glob(sc_get_text(row->value, "name"), name))
            return row->value;
    return NULL;
}

const char *sc_driver_library(sc_machine machine)
{
    return machine & SC_WINDOWS ? "nvcuda.dll" : SC_LIBCUDA;
}

bool sc_is_driver_library(const char *name)
{
    return sc_get_number(library_row(name), "of_driver");
}

const char *sc_capability_of(const char *name)
{
    return sc_get_text(library_row(name), "capability");
}

bool sc_is_cuda_library(const char *name)
{
    return sc_get_number(library_row(name), "listed") && sc_is_library_name(name);
}

static bool has_name(const sc_value *row, const char *name)
{
    size_t size = strlen(name) - (sc_ends(name, "_ptsz") || sc_ends(name, "_ptds") ? strlen("_ptsz") : 0);
    const char *names = sc_get_text(row, "names");
    for (const char *at = names; at && size && (at = strchr(at, ' ')); at++)
        if (at[1] == *name && strncmp(at + 1, name, size) == 0 && at[1 + size] == ' ')
            return true;
    return sc_matches(row, "patterns", name);
}

static const sc_value *symbol_row(const char *library, const char *symbol)
{
    SC_EACH (row, sc_known_driver_symbols.members)
        if (sc_starts(library, sc_get_text(row->value, "library")) && has_name(row->value, symbol))
            return row->value;
    return NULL;
}

bool sc_driver_library_defines(const char *library, const char *symbol)
{
    return symbol_row(library, symbol);
}

unsigned sc_cuda_of_function(const char *name)
{
    /* This settles nearly every name without the table. */
    if (name[0] != 'c' || name[1] != 'u' || !isupper((unsigned char)name[2]))
        return 0;
    return cuda_of(symbol_row(SC_LIBCUDA, name));
}
