/* The probe's input is a list of parts, each after its size: the library to open, then bundles to load. It
 * writes each line at once, so that after a crash the last "in" line says where. It launches nothing. */
#include "core/os/helper_protocol.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAJOR_ATTRIBUTE = 75, MINOR_ATTRIBUTE = 76, NOT_FOUND = 500, MOST_ARCHES = 1000 };

#define SAY(...) dprintf(SC_HELPER_OUTPUT, __VA_ARGS__)

static void *find(void *library, const char *name)
{
    SAY("in %s\n", name);
    return dlsym(library, name);
}

/* Calls a Driver API function, whose parameters have the types of the arguments. */
#define CALL(name, types, ...)                                                                               \
    (function = find(library, name), function ? ((int(*) types)function)(__VA_ARGS__) : NOT_FOUND)

/* With a NUL byte after it, which PTX needs. NULL at the end. */
static char *read_part(off_t *offset)
{
    uint64_t size;
    if (pread(SC_HELPER_INPUT, &size, sizeof size, *offset) != sizeof size)
        return NULL;
    char *part = calloc(1, size + 1);
    if (!part || pread(SC_HELPER_INPUT, part, size, *offset + (off_t)sizeof size) != (ssize_t)size)
        _exit(1);
    *offset += (off_t)(sizeof size + size);
    return part;
}

/* cuLibraryLoadData accepts any image and fails later; cuModuleLoadData picks and compiles one now. */
static int load(void *library, const char *bundle)
{
    void *function, *module;
    int error = CALL("cuModuleLoadData", (void **, const void *), &module, bundle);
    if (error)
        return error;
    unsigned count = 0;
    (void)CALL("cuModuleGetFunctionCount", (unsigned *, void *), &count, module);
    void **kernels = (void **)calloc(count + 1, sizeof *kernels);
    if (kernels && count)
        error = CALL("cuModuleEnumerateFunctions", (void **, unsigned, void *), kernels, count, module);
    for (unsigned i = 0; kernels && i < count && !error; i++)
        error = CALL("cuFuncLoad", (void *), kernels[i]);
    free((void *)kernels);
    (void)CALL("cuModuleUnload", (void *), module);
    return error;
}

static void load_all(void *library, int device, int arch, off_t offset)
{
    void *function, *context = NULL;
    int broken = 0;
    char *bundle;
    for (size_t index = 0; (bundle = read_part(&offset)); index++) {
        if (!index && !(broken = CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, device)))
            broken = CALL("cuCtxSetCurrent", (void *), context);
        if (broken)
            SAY("error %d\n", broken);
        int error = broken ? 0 : load(library, bundle);
        const char *name = NULL;
        (void)CALL("cuGetErrorName", (int, const char **), error, &name);
        if (!broken)
            SAY("bundle %zu %d %d %s\n", index, arch, error, name ? name : "");
        free(bundle);
    }
}

static int ask(void *library, off_t bundles)
{
    void *function;
    int version = 0, count = 0, error = CALL("cuDriverGetVersion", (int *), &version);
    if (!error)
        SAY("cuda %d\n", version);
    error = CALL("cuInit", (unsigned), 0);
    if (!error)
        error = CALL("cuDeviceGetCount", (int *), &count);
    bool seen[MOST_ARCHES] = {false};
    for (int ordinal = 0; ordinal < count && !error; ordinal++) {
        int device = 0, major = 0, minor = 0;
        char name[256] = "";
        error = CALL("cuDeviceGet", (int *, int), &device, ordinal);
        (void)CALL("cuDeviceGetName", (char *, int, int), name, sizeof name - 1, device);
        error =
            error ? error : CALL("cuDeviceGetAttribute", (int *, int, int), &major, MAJOR_ATTRIBUTE, device);
        error =
            error ? error : CALL("cuDeviceGetAttribute", (int *, int, int), &minor, MINOR_ATTRIBUTE, device);
        int arch = major * 10 + minor;
        if (error || arch < 0 || arch >= MOST_ARCHES)
            continue;
        SAY("gpu %d %s\n", arch, name);
        if (!seen[arch])
            load_all(library, device, arch, bundles);
        seen[arch] = true;
    }
    return error;
}

void probe_driver(void)
{
    off_t offset = 0;
    char *name = read_part(&offset);
    SAY("in dlopen\n");
    void *library = name ? dlopen(name, RTLD_NOW) : NULL;
    struct link_map *map;
    if (!library)
        SAY("unopened %s\n", dlerror());
    else if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
        SAY("library %s\n", map->l_name);
    if (library)
        SAY("error %d\n", ask(library, offset));
    SAY(SC_HELPER_DONE);
    free(name);
}
