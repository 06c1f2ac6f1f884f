"""Breaks a real GPU stack in ways that reading may not see, and holds `doctor --try` against real jobs.

    trials.py [NAME...]

It needs what breaks.py needs, and CuTe DSL, cuTile and onnxruntime-gpu.
A break that fails a job must fail the doctor, and a finding must name it.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from breaks import SYMCHECK, outcome_of

JOBS = {
    name: [Path(__file__).with_name("jobs.py"), name]
    for name in ("torch", "triton", "extension", "cupy", "numba", "jax", "dsl", "cutile", "onnx")
}
JOBS["compile"] = [
    "-c",
    "import torch; torch.compile(torch.nn.GELU())(torch.ones(64, device='cuda')).sum().item()",
]
JOBS["group"] = [
    "-c",
    "import torch, torch.distributed as d\n"
    "d.init_process_group('nccl', store=d.HashStore(), rank=0, world_size=1)\n"
    "d.broadcast(torch.ones(4, device='cuda'), 0)",
]
JOBS["half"] = ["-c", "import cupy; assert (cupy.ones(9, 'e') * 2).max() == 2"]
# numba-cuda 0.30 looks for a name that NumPy 2.5 has dropped.
START = """echo 'row_stack = vstack' >>"$SITE/numpy/__init__.py"
open() {
    up=$(mktemp -d -p ~); mkdir $up/u $up/w
    mount -t overlay none -o lowerdir=$1,upperdir=$up/u,workdir=$up/w $1
}
gone() { for path in $(realpath "$@" | sort -u); do open "$(dirname "$path")"; rm -r "$path"; done; }
"""
BACKEND = '"$SITE"/triton/backends/nvidia'
# Each has a command for the shell, the job that it should fail, and a word that its finding must hold.
BREAKS = {
    "no assembler": ("gone $(type -ap as)", "triton", "execute 'as'"),
    "no cc1": ("gone $(gcc -print-prog-name=cc1; type -ap cc1)", "triton", "cc1"),
    "no cc1plus": ("gone $(gcc -print-prog-name=cc1plus; type -ap cc1plus)", "extension", "cc1plus"),
    "no headers of Linux": ("gone /usr/include/linux", "triton", "linux/"),
    "no pyconfig.h": ("gone /usr/include/*-linux-gnu/python3*/pyconfig.h", "triton", "pyconfig.h"),
    "no libgcc": ('gone "$(gcc -print-libgcc-file-name)"', "triton", "-lgcc"),
    "wrapper without ccache": (
        """printf '#!/bin/sh\\nexec /opt/ccache gcc "$@"' >cc; chmod +x cc; export CC=~/cc""",
        "triton",
        "ccache",
    ),
    "no cuda.h in Triton": (f"rm {BACKEND}/include/cuda.h", "triton", "cuda.h"),
    "no libdevice in Triton": (f"rm {BACKEND}/lib/libdevice*", "compile", "libdevice"),
    "cut ptxas in Triton": (f"truncate -s 1M {BACKEND}/bin/ptxas", "triton", "ptxas"),
    "no ldconfig": ("gone /sbin/ldconfig", "triton", "ldconfig"),
    "no sympy": ('rm -r "$SITE"/sympy*', "compile", "sympy"),
    "no engines of cuDNN": (
        'rm "$SITE"/nvidia/cudnn/lib/*engines_precompiled*',
        "torch",
        "engines_precompiled",
    ),
    "no cuFFT": ('rm "$SITE"/nvidia/cu13/lib/libcufft.* "$TOOLKIT"/lib64/libcufft.*', "torch", "libcufft"),
    "NCCL's interface": ("export NCCL_SOCKET_IFNAME=absent0", "group", "interface"),
    "NCCL's network": ("export NCCL_NET=IB", "group", "NET"),
    "allocator's option": ("export PYTORCH_CUDA_ALLOC_CONF=max_split_size:128", "torch", "max_split_size"),
    "XLA's dropped flag": ("export XLA_FLAGS=--xla_gpu_enable_async_collectives=true", "jax", "XLA_FLAGS"),
    "JAX on the CPU": ("export JAX_PLATFORMS=cpu", "jax", "JAX_PLATFORMS"),
    "no extension of ml_dtypes": ('rm "$SITE"/ml_dtypes/*.so', "jax", "ml_dtypes"),
    "no headers of CuPy": ('rm -r "$SITE"/cupy/_core/include/cupy', "cupy", ".cuh"),
    "no cuda_fp16.h": (
        'rm -f "$SITE"/nvidia/cu13/include/cuda_fp16.h "$TOOLKIT"/include/cuda_fp16.h',
        "half",
        "cuda_fp16.h",
    ),
    "no library of llvmlite": ('rm "$SITE"/llvmlite/binding/*.so', "numba", "libllvmlite"),
    "Triton's architecture": ("export TRITON_OVERRIDE_ARCH=sm80", "triton", "TRITON_OVERRIDE_ARCH"),
    "old module on PYTHONPATH": (
        "touch typing_extensions.py; export PYTHONPATH=~",
        "torch",
        "typing_extensions",
    ),
    "no linker": ("gone $(type -ap ld)", "triton", "'ld'"),
    "no stddef.h": ('gone "$(gcc -print-file-name=include/stddef.h)"', "triton", "stddef.h"),
    "CC compiles C++": ("export CC=g++", "triton", "CC"),
    "Triton's ptxas is a folder": (
        "export TRITON_PTXAS_PATH=/usr/local/cuda/bin",
        "triton",
        "TRITON_PTXAS_PATH",
    ),
    "Triton's libcuda elsewhere": (
        "echo >libcuda.so.1; export TRITON_LIBCUDA_PATH=~",
        "triton",
        "libcuda.so.1",
    ),
    "no compiler.py in Triton": (f"rm {BACKEND}/compiler.py", "triton", "compiler"),
    "no Jinja": ('rm -r "$SITE"/jinja2 "$SITE"/jinja2-*', "compile", "jinja2"),
    "no filelock": ('rm -r "$SITE"/filelock*', "compile", "filelock"),
    "empty cuDNN operations": (
        'truncate -s 0 "$SITE"/nvidia/cudnn/lib/libcudnn_ops.so.9',
        "torch",
        "libcudnn_ops",
    ),
    "allocator's back end": (
        "export PYTORCH_CUDA_ALLOC_CONF=backend:cudaMalloc",
        "torch",
        "PYTORCH_CUDA_ALLOC_CONF",
    ),
    "NCCL's algorithm": ("export NCCL_ALGO=Rings", "group", "NCCL_ALGO"),
    "nvcc's dropped flag": ("export NVCC_APPEND_FLAGS=-arch=sm_35", "extension", "NVCC_APPEND_FLAGS"),
    "no ninja": ("gone $(type -ap ninja); hash -r", "extension", "ninja"),
    "JAX for a TPU": ("export JAX_PLATFORMS=tpu", "jax", "JAX_PLATFORMS"),
    "no opt_einsum": ('rm -r "$SITE"/opt_einsum "$SITE"/opt_einsum-*', "jax", "opt_einsum"),
    "no CUPTI": ('rm "$SITE"/nvidia/cu13/lib/libcupti.*', "jax", "cupti"),
    "CuPy's accelerator": ("export CUPY_ACCELERATORS=cudnn", "cupy", "CUPY_ACCELERATORS"),
    "no pathfinder": ('rm -r "$SITE"/cuda/pathfinder', "cupy", "pathfinder"),
    "Numba without CUDA": ("export NUMBA_DISABLE_CUDA=1", "numba", "NUMBA_DISABLE_CUDA"),
    "DSL for Blackwell": ("export CUTE_DSL_ARCH=sm_100a", "dsl", "CUTE_DSL_ARCH"),
    "no path of the DSL": ('rm "$SITE"/nvidia_cutlass_dsl*.pth', "dsl", ".pth"),
    "DSL with zlib": ("export CUTE_DSL_LIBS=/lib/x86_64-linux-gnu/libz.so.1", "dsl", "CUTE_DSL_LIBS"),
    "tileiras cannot run": ('chmod -x "$SITE"/nvidia/cu13/bin/tileiras', "cutile", "tileiras"),
    "no provider of onnxruntime": (
        'rm "$SITE"/onnxruntime/capi/*providers_shared*',
        "onnx",
        "providers_shared",
    ),
    "no convolutions in cuDNN": ('rm "$SITE"/nvidia/cudnn/lib/libcudnn_cnn*', "onnx", "libcudnn_cnn"),
}


def doctor(*options):
    command = [SYMCHECK, "doctor", sys.prefix, "--format", "json", *options]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def outcome_here():
    job = subprocess.run(
        [sys.executable, *JOBS[os.environ["JOB"]]], capture_output=True, text=True, check=False
    )
    report = doctor("--try")
    return {
        "job": job.stderr[-1500:] or "failed" if job.returncode else None,
        "reading_fails": not doctor()["ok"],
        "fails": not report["ok"],
        "trials": report["trials"],
        "findings": [each for each in report["findings"] if each["severity"] != "note"],
    }


def outcome(command, job):
    return outcome_of(f"{START}{command}\nexport JOB={job} LC_ALL=C", Path(__file__).resolve())


def score(name, sound):
    command, job, word = BREAKS[name]
    try:
        result = outcome(command, job)
    except subprocess.CalledProcessError:
        print("NOT BUILT", name, flush=True)
        return {"job": None}
    known = {each["message"] for each in sound["findings"]}
    new = [each["text"] for each in result["findings"] if each["message"] not in known]
    result["named"] = any(word in text for text in new)
    print(
        {"name": name} | {key: bool(result[key]) for key in ("job", "reading_fails", "fails", "named")},
        result["job"] and result["job"][-300:],
        *new,
        sep="\n",
        flush=True,
    )
    return result


if __name__ == "__main__":
    if sys.argv[1:] == ["--here"]:
        sys.exit(print(json.dumps(outcome_here())))
    sound = outcome(":", "torch")
    print("unbroken:", sound["trials"], *[each["text"] for each in sound["findings"]], sep="\n", flush=True)
    if sound["fails"]:
        sys.exit("the stack fails as it is")
    with ThreadPoolExecutor(4) as pool:
        results = [
            each for each in pool.map(lambda name: score(name, sound), sys.argv[1:] or BREAKS) if each["job"]
        ]
    counts = {key: sum(each[key] for each in results) for key in ("reading_fails", "fails", "named")}
    print(f"of {len(results)} breaks that fail a job:", counts)
    sys.exit(counts["fails"] < 0.95 * len(results) or counts["named"] < 0.9 * len(results))
