/* How Python packages load their libraries, which the loader's rules alone do not show. */
#include "target/setup.h"

bool sc_is_extension(sc_arena *arena, const sc_module *module)
{
    const char *file = sc_basename(module->name);
    return module->file->is.kind == SC_SHARED &&
           (strstr(file, ".cpython-") ||
            sc_module_defines(module, sc_format(arena, "PyInit_%.*s", (int)strcspn(file, "."), file)));
}

static void add_matches(sc_arena *arena, sc_tree *tree, const char *directory, const char *pattern,
                        sc_places *directories)
{
    sc_strings found = sc_expand(arena, tree, directory, pattern);
    SC_EACH (path, found)
        SC_PUSH(arena, *directories, {tree, *path});
}

void sc_add_package_directories(sc_arena *arena, sc_place site, sc_places *directories)
{
    static const char *const patterns[] = {"torch/lib", "tvm_ffi/lib", "nvidia/*/lib", "cusparselt/lib"};
    for (size_t i = 0; i < SC_COUNT(patterns); i++)
        add_matches(arena, site.tree, site.path, patterns[i], directories);
}

bool sc_is_loaded_on_demand(const char *path)
{
    static const char *patterns[] = {
        "*/libtorch_c_dlpack_addon_torch*",
        "*/libtorchcodec_*",
        "*torio_ffmpeg*",
        "*/libbitsandbytes_*",
        "*/torch/_nccl_ep.*",
        "*/cuda/core/*_tensor_bridge.*",
        "*/cupy_backends/cuda/libs/*",
        "*/mpi4py/MPI.*.cpython-*",
        "*/numba/np/ufunc/*pool.*",
        "*/nvshmem_bootstrap_*",
        "*/nvshmem_transport_*",
    };
    return sc_glob_any((sc_strings){patterns, SC_COUNT(patterns), 0}, path);
}

bool sc_python_may_lack(const sc_setup *setup, sc_assumed *library)
{
    static const char *for_plugins[] = {
        "libmpi*.so*", "liboshmem.so*", "libpmi*.so*", "libfabric.so*", "libuc[mpst].so*", "libibverbs.so*",
        "libmlx5.so*", "librdmacm.so*", "libtbb.so*",  "libgdrapi.so*", "libpython3*.so*"};
    static const char *of_other_wheels[] = {"libtorch*.so",     "libc10*.so",          "libtvm_ffi.so",
                                            "libcu[a-z]*.so.*", "libnv[a-zA-Z]*.so.*", "libnccl.so.*"};
    if (!setup->is_extension &&
        sc_glob_any((sc_strings){for_plugins, SC_COUNT(for_plugins), 0}, library->name))
        library->reason = "it is needed by a plugin that is opened only where that library is installed";
    else if (setup->site.tree != setup->target->local && setup->site.tree != setup->target->tree &&
             sc_glob_any((sc_strings){of_other_wheels, SC_COUNT(of_other_wheels), 0}, library->name))
        library->reason = "it comes with another wheel, which is not installed in this environment";
    else
        return false;
    return library->expected = true;
}
