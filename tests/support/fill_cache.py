"""`fill_cache.py JIT DIR` has that JIT compile a kernel for sm_90 into a cache at DIR, with no GPU."""

import os
import sys

DIRECTORY = os.path.abspath(sys.argv[2])
os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"


def triton():
    os.environ["TRITON_CACHE_DIR"] = DIRECTORY
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    globals()["tl"] = tl

    @triton.jit
    def fill(address):
        tl.store(address, 1.0)

    triton.compile(triton.compiler.ASTSource(fill, {"address": "*fp32"}), target=GPUTarget("cuda", 90, 32))


def inductor():
    """Without a GPU it compiles only for the processor."""
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = DIRECTORY
    import torch

    class Model(torch.nn.Module):
        def forward(self, x):
            return x + 1

    options = {"compile_threads": 1, "cpp.vec_isa_ok": True}
    torch.compile(Model(), options=options)(torch.ones(64))
    options |= {"aot_inductor.precompile_headers": False, "aot_inductor.compile_wrapper_opt_level": "O0"}
    torch._inductor.aoti_compile_and_package(
        torch.export.export(Model(), (torch.ones(64),)),
        package_path=f"{DIRECTORY}/model.pt2",
        inductor_configs=options,
    )


def tilelang():
    os.environ["TILELANG_CACHE_DIR"] = DIRECTORY
    import tilelang
    import tilelang.language as language

    @language.prim_func
    def fill(values: language.Tensor((128,), "float32")):
        with language.Kernel(1, threads=128):
            for i in language.Parallel(128):
                values[i] = 1.0

    tilelang.compile(fill, target={"kind": "cuda", "arch": "sm_90a"})


def flashinfer():
    os.environ |= {"FLASHINFER_WORKSPACE_BASE": DIRECTORY, "FLASHINFER_CUDA_ARCH_LIST": "9.0a"}
    from flashinfer.jit.quantization import gen_quantization_module

    gen_quantization_module().build(verbose=False)


def quack():
    os.environ |= {"QUACK_CACHE_DIR": DIRECTORY, "CUTE_DSL_ARCH": "sm_90a", "QUACK_ARCH": "90"}
    import cutlass
    from cutlass import cute
    from quack.cache import jit_cache

    @cute.kernel
    def kernel(values: cute.Tensor):
        values[0] = 1.0

    @cute.jit
    def fill(values: cute.Tensor):
        kernel(values).launch(grid=(1, 1, 1), block=(1, 1, 1))

    tensor = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (1,))
    jit_cache(lambda: cute.compile(fill, tensor, options="--enable-tvm-ffi"))()


def warp():
    os.environ["WARP_CACHE_PATH"] = DIRECTORY
    import warp

    globals()["wp"] = warp

    @warp.kernel
    def fill(values: warp.array(dtype=float)):
        values[0] = 1.0

    warp.launch(fill, 1, [warp.zeros(1, dtype=float, device="cpu")], device="cpu")
    for use_ptx in (False, True):
        warp.compile_aot_module(fill.module, arch=90, use_ptx=use_ptx)


globals()[sys.argv[1]]()
