/* Loads a CuTe DSL C export through libsymcheck, and launches it. It needs no LLVM or CUDA to build.
 *
 *   gpu-executor MODULE PREFIX     for a kernel that adds one to 128 floats, as fixtures/dsl/add_one.py
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <symcheck/symcheck.h>

enum { SIZE = 128, ATTACH_GLOBAL = 1 };

typedef void (*packed_function)(void **arguments);

static packed_function find(const symcheck_loaded *loaded, const char *prefix, const char *format)
{
    char name[256];
    (void)snprintf(name, sizeof name, format, prefix);
    return (packed_function)symcheck_loaded_lookup(loaded, name);
}

/* Memory for two arrays that both sides can reach, or NULL. */
static float *allocate(void *cuda)
{
    void *context, *memory;
    bool failed = ((int (*)(unsigned))dlsym(cuda, "cuInit"))(0) ||
                  ((int (*)(void **, int))dlsym(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0) ||
                  ((int (*)(void *))dlsym(cuda, "cuCtxSetCurrent"))(context) ||
                  ((int (*)(void **, size_t, unsigned))dlsym(cuda, "cuMemAllocManaged"))(
                      &memory, sizeof(float[2][SIZE]), ATTACH_GLOBAL);
    return failed ? NULL : memory;
}

static int launch(const symcheck_loaded *loaded, const char *prefix, void *cuda)
{
    packed_function initialize = find(loaded, prefix, "_mlir_%s_cuda_init"),
                    upload = find(loaded, prefix, "_mlir_%s_cuda_load_to_device");
    const char *entry_name = (const char *)find(loaded, prefix, "%s_function_name");
    packed_function entry = entry_name ? find(loaded, entry_name, "%s") : NULL;
    float *source = allocate(cuda);
    if (!initialize || !upload || !entry || !source)
        return -1;
    float *result = source + SIZE;
    for (int i = 0; i < SIZE; i++)
        source[i] = (float)i;
    void *library = NULL, **handle = &library;
    int device = 0, error = 0;
    initialize((void *[]){(void *)&handle, &error});
    if (!error)
        upload((void *[]){(void *)&handle, &device, &error});
    if (!error)
        entry((void *[]){(void *)&source, (void *)&result, &error});
    error = error ? error : ((int (*)(void))dlsym(cuda, "cuCtxSynchronize"))();
    for (int i = 0; i < SIZE && !error; i++)
        error = result[i] == source[i] + 1 ? 0 : -1;
    return error;
}

int main(int count, char **words)
{
    if (count != 3) {
        (void)fputs("usage: gpu-executor MODULE PREFIX\n", stderr);
        return 2;
    }
    symcheck_target *target = symcheck_target_new();
    symcheck_module module = {words[1], NULL, 0};
    symcheck_request request = {.size = sizeof request, .modules = &module, .module_count = 1};
    symcheck_report *report;
    symcheck_loaded *loaded = symcheck_load(target, &request, &report);
    (void)fputs(symcheck_report_render(report, SYMCHECK_TEXT), stderr);
    symcheck_report_free(report);
    symcheck_target_free(target);

    void *cuda = loaded ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
    int error = cuda ? launch(loaded, words[2], cuda) : -1;
    symcheck_loaded_close(loaded);
    (void)printf(error ? "error %d\n" : "error %d: all values are right\n", error);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
