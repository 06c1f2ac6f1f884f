"""jobs.py NAME: a small job for one framework, which fails unless the GPU computes the right values."""

import ctypes
import sys
from pathlib import Path

KERNEL = """__global__ void fill(int *out) { *out = 7; }
extern "C" int run(int *out) { fill<<<1, 1>>>(out); return cudaGetLastError() | cudaDeviceSynchronize(); }"""


def with_torch():
    import torch

    x = torch.ones(1, 4, 16, 16, device="cuda")
    assert torch.nn.functional.conv2d(x, torch.ones(4, 4, 3, 3, device="cuda")).max() == 36
    assert (x @ x).max() == 16 and torch.fft.fft(x).real.max() == 16
    assert torch.special.zeta(x + 1, x).min() > 1  # NVRTC compiles this one


def with_triton():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def fill(out):
        tl.store(out, 7)

    out = torch.empty(1, dtype=torch.int32, device="cuda")
    fill[(1,)](out)
    assert out.item() == 7


def with_extension():
    import torch
    from torch.utils.cpp_extension import load

    source = Path.home() / "fill.cu"
    source.write_text("#include <c10/macros/Macros.h>\n" + KERNEL)
    library = ctypes.CDLL(load("fill", [str(source)], is_python_module=False))
    out = torch.empty(1, dtype=torch.int32, device="cuda")
    assert library.run(ctypes.c_void_p(out.data_ptr())) == 0 and out.item() == 7


def with_cupy():
    import cupy

    assert (cupy.arange(100) * 2).sum() == 9900


def with_numba():
    import math

    import numpy

    # numba-cuda 0.30 looks for this name, which NumPy 2.5 has dropped.
    numpy.row_stack = numpy.vstack
    from numba import cuda

    @cuda.jit
    def cosine(values):
        values[0] = math.cos(values[0])

    values = cuda.to_device(numpy.zeros(1))
    cosine[1, 1](values)
    assert values.copy_to_host()[0] == 1


def with_jax():
    import jax

    assert jax.default_backend() == "gpu"
    x = jax.numpy.ones((1, 4, 16, 16))
    assert jax.lax.conv(jax.numpy.cos(x - 1), jax.numpy.ones((4, 4, 3, 3)), (1, 1), "VALID").max() == 36


def with_dsl():
    import cutlass.cute as cute
    import torch

    globals()["cute"] = cute

    @cute.kernel
    def number(out: cute.Tensor):
        thread, _, _ = cute.arch.thread_idx()
        out[thread] = thread

    @cute.jit
    def launch(out: cute.Tensor):
        number(out).launch(grid=(1, 1, 1), block=(8, 1, 1))

    out = torch.zeros(8, dtype=torch.int32, device="cuda")
    tensor = cute.runtime.from_dlpack(out)
    cute.compile(launch, tensor)(tensor)
    assert out.sum() == 28


def with_cutile():
    import cuda.tile as ct
    import torch

    globals()["ct"] = ct

    @ct.kernel
    def cosine(values):
        ct.store(values, (0,), ct.cos(ct.load(values, (0,), (16,))))

    values = torch.zeros(16, device="cuda")
    ct.launch(torch.cuda.current_stream(), (1,), cosine, (values,))
    assert values.sum() == 16


def with_onnx():
    import numpy
    import onnx.parser
    import onnxruntime

    onnxruntime.preload_dlls()
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[1,1,3,3] x) => (float[1,1,1,1] y) {y = Conv(x, x)}'
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CUDAExecutionProvider"])
    session.disable_fallback()
    assert "CUDAExecutionProvider" in session.get_providers()
    assert session.run(None, {"x": numpy.ones((1, 1, 3, 3), "f")})[0].sum() == 9


if __name__ == "__main__":
    globals()[f"with_{sys.argv[1]}"]()
