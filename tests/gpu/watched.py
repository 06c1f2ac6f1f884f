"""Holds `symcheck run` and `--usage` against real jobs on an sm_90 GPU.

    watched.py [healthy | breaks | usage]...

It needs what breaks.py needs. Each case has caches of its own, and changes files only in a mount namespace.
"""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from breaks import SYMCHECK

HERE = Path(__file__).resolve().parent
SITE = Path(sysconfig.get_path("purelib"))
TOOLKIT = Path(shutil.which("nvcc")).resolve().parents[1]
TORCH = "import torch; x = torch.ones(8, 8, device='cuda'); "
GROUP = TORCH + "import torch.distributed as d; "
ALONE = "d.init_process_group('{}', store=d.HashStore(), rank=0, world_size=1); "
JAX = "import jax, jax.numpy as n; assert jax.default_backend() == 'gpu'; x = n.ones((8, 8)); "
CUPY = "import cupy; x = cupy.ones((8, 8)); "
HEALTHY = {
    **{
        name: f"import jobs; jobs.with_{name}()"
        for name in ("torch", "triton", "extension", "cupy", "numba", "jax")
    },
    "NCCL": GROUP + ALONE.format("nccl") + "d.all_reduce(x); d.destroy_process_group()",
    "NCCL with its log": "import os; os.environ['NCCL_DEBUG'] = 'INFO'; "
    + GROUP
    + ALONE.format("nccl")
    + "d.all_reduce(x)",
    "DDP": GROUP
    + ALONE.format("nccl")
    + "torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8).cuda())(x).sum().backward()",
    "torchrun": GROUP + "d.init_process_group('nccl'); d.all_reduce(x)",
    "torchrun with two ranks": GROUP + "d.init_process_group('gloo'); d.all_reduce(x)",
    "torch.compile": TORCH + "torch.compile(lambda a: (a * 2).cos())(x)",
    "attention": TORCH
    + "q = torch.ones(1, 2, 64, 64).cuda().half(); torch.nn.functional.scaled_dot_product_attention(q, q, q)",
    "solver and sparse": TORCH + "torch.linalg.svd(x); x.to_sparse_csr() @ x",
    "CUDA graph": TORCH + "g = torch.cuda.CUDAGraph(); x + 1\nwith torch.cuda.graph(g): x + 1\ng.replay()",
    "profiler": TORCH + "\nwith torch.profiler.profile(): x @ x",
    "data loader": TORCH
    + "[b.cuda() for b in torch.utils.data.DataLoader(range(9), num_workers=2, pin_memory=True)]",
    "torchvision": TORCH
    + "import torchvision as v; v.ops.nms(x[:, :4], x[0], .5); "
    + "v.models.resnet18().cuda()(torch.ones(2, 3, 64, 64).cuda())",
    "transformers": TORCH + "import transformers as t; t.GPT2Model(t.GPT2Config(n_layer=1)).cuda()(x.long())",
    "memory that runs out, and is caught": TORCH
    + "\ntry: torch.empty(1 << 40, device='cuda')\nexcept torch.OutOfMemoryError as e: print(e)",
    "JAX with its log": "import logging; logging.basicConfig(level='INFO'); "
    + JAX
    + "jax.grad(lambda a: (a @ a).sum())(x)",
    "JAX's solver and FFT": JAX + "n.linalg.qr(x); n.fft.fft(x).block_until_ready()",
    "CuPy's libraries": CUPY + "x @ x; cupy.fft.fft(x); cupy.random.rand(9); cupy.linalg.qr(x)",
    "CuPy's raw kernel": CUPY + "cupy.RawKernel('extern \"C\" __global__ void k() {}', 'k')((1,), (1,), ())",
    "NVML and nvidia-smi": "import os, pynvml; pynvml.nvmlInit(); assert not os.system('nvidia-smi -q')",
    "torch and JAX together": TORCH + JAX + "(x @ x).block_until_ready()",
}
LAUNCHERS = {"torchrun": 1, "torchrun with two ranks": 2}
JOBS = {name: f"python -c 'import jobs; jobs.with_{name}()'" for name in list(HEALTHY)[:6]} | {
    "pytest": "echo 'def test(): import jobs; jobs.with_torch()' >test_a.py; python -m pytest -q",
    "worker": "python -c 'import jobs, multiprocessing as m; p = m.Process(target=jobs.with_cupy); "
    "p.start(); p.join(); exit(p.exitcode)'",
    "NCCL": f"python -c {shlex.quote(HEALTHY['NCCL'])}",
    "nvcc": f"nvcc -arch=sm_90 {HERE}/launches.cu && ./a.out",
    "compile": f"python -c {shlex.quote(HEALTHY['torch.compile'])}",
}
LIB = f"{SITE}/nvidia/cu13/lib"
# What is done, the jobs that meet it, and a pattern that the finding must hold outside its quotation.
BREAKS = {
    "no assembler": ("gone $(which -a as x86_64-linux-gnu-as)", "triton nvcc", "assembler"),
    "no cc1": ("gone $(find /usr/lib*/gcc -name cc1)", "triton", "cc1|C compiler"),
    "no C++ headers": ("gone /usr/include/c++/*/cmath", "extension nvcc", "cmath"),
    "no crtbeginS.o": ("gone $(gcc -print-file-name=crtbeginS.o)", "triton", "crtbeginS"),
    "no libgcc.a": ("gone $(gcc -print-libgcc-file-name)", "triton", "-lgcc"),
    "no kernel headers": ("gone /usr/include/linux/errno.h", "compile", "errno.h"),
    "no fatbinary": (f"gone {TOOLKIT}/bin/fatbinary", "extension nvcc", "fatbinary"),
    "no cudadevrt": (f"gone {TOOLKIT}/lib64/libcudadevrt.a", "nvcc", "cudadevrt"),
    "no host_config.h": (f"gone {TOOLKIT}/include/crt/host_config.h", "extension", "host_config|CUDA header"),
    "no cuda.h in Triton": (f"gone {SITE}/triton/backends/nvidia/include/cuda.h", "triton", "cuda.h"),
    "no cuRAND": (f"gone {LIB}/libcurand.so.10 {TOOLKIT}/lib64/libcurand.so*", "pytest", "libcurand"),
    "no libgomp": (f"gone {SITE}/torch/lib/libgomp* /usr/lib/*/libgomp.so*", "torch", "libgomp"),
    "no cuDNN engines": (
        f"gone {SITE}/nvidia/cudnn/lib/libcudnn_engines_precompiled*",
        "torch jax",
        "engines_precompiled",
    ),
    "no NVRTC": (f"gone {LIB}/libnvrtc.so.13 {TOOLKIT}/lib64/libnvrtc.so*", "worker numba", "libnvrtc|NVRTC"),
    "no module of CuPy": (f"gone {SITE}/cupy/_core/_kernel.*.so", "cupy worker", "_kernel"),
    "an empty libc10_cuda": (
        f"gone {SITE}/torch/lib/libc10_cuda.so; : >{SITE}/torch/lib/libc10_cuda.so",
        "pytest",
        "libc10_cuda",
    ),
    "an empty NCCL comes first": (
        "gcc -shared -xc /dev/null -Wl,-soname,libnccl.so.2 -o libnccl.so.2; "
        "export LD_PRELOAD=$PWD/libnccl.so.2",
        "NCCL",
        "libnccl|nccl[A-Z]",
    ),
    "a GPU that is not there": ("export CUDA_VISIBLE_DEVICES=7", "nvcc jax cupy", "CUDA_VISIBLE_DEVICES"),
    "a flag for another GPU": (
        "export NVCC_APPEND_FLAGS=-gencode=arch=compute_61,code=sm_61",
        "nvcc extension",
        "does not know|61",
    ),
    "no directory for code": (
        "mkdir cache; mount -t tmpfs -o noexec none cache; export TRITON_CACHE_DIR=$PWD/cache",
        "triton",
        "noexec",
    ),
}
SCRIPT = """mount -t tmpfs none "$HOME" && cd || exit 99
gone() {
    for file; do
        directory=$(realpath "${file%/*}") changes=$(mktemp -d)
        mkdir "$changes/upper" "$changes/work"
        layers=lowerdir=$directory,upperdir=$changes/upper,workdir=$changes/work
        [[ $overlaid == *":$directory:"* ]] || mount -t overlay none -o "$layers" "$directory" || exit 99
        overlaid+=:$directory:
        rm -f "$directory/${file##*/}"
    done
}
"""


def shell(script):
    with tempfile.TemporaryDirectory() as home:
        variables = {
            "HOME": home,
            "TMPDIR": home,
            "PYTHONPATH": str(HERE),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        words = ["timeout", "-sKILL", "150", "unshare", "--mount", "bash", "-c", SCRIPT + script]
        return subprocess.run(
            words, env=os.environ | variables, capture_output=True, text=True, errors="replace"
        )


def watched(job, options=""):
    return f"{SYMCHECK} run {options} -- bash -c {shlex.quote(job)}"


def each(work, cases):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda case: work(*case), cases))


def tell(is_right, title, job):
    detail = "" if is_right else f"\n{job.stdout[-1200:]}\n{job.stderr[-2500:]}"
    print("ok    " if is_right else "WRONG ", title + detail, flush=True)
    return is_right


def is_left_alone(name, ending):
    launcher = (
        f"-m torch.distributed.run --standalone --nproc-per-node {LAUNCHERS[name]}"
        if name in LAUNCHERS
        else ""
    )
    job = shell(f"echo {shlex.quote(HEALTHY[name] + ending)} >job.py; {watched(f'python {launcher} job.py')}")
    has_ended_so = "ValueError: mine" in job.stderr if ending else job.returncode == 0
    return tell(
        has_ended_so and "symcheck: " not in job.stderr, f"{name}{' and dies' if ending else ''}", job
    )


def healthy():
    results = each(
        is_left_alone, [(name, end) for name in HEALTHY for end in ("", "\nraise ValueError('mine')")]
    )
    print(f"healthy: {sum(results)} of {len(results)} get no finding")
    return all(results)


def is_named(name, job_name):
    command, _, pattern = BREAKS[name]
    job = shell(f"{command}; {watched(JOBS[job_name])}")
    said = re.sub("(?m)^the job said.*", "", job.stderr.partition("symcheck: ")[2])
    if not job.returncode:
        print(f"lives  {name}, {job_name}: {said[:200]!r}")
        return None
    return tell(bool(re.search(pattern, said)), f"{name}, {job_name}: {said[:500]!r}", job)


def breaks():
    results = each(is_named, [(name, job) for name, (_, jobs, _) in BREAKS.items() for job in jobs.split()])
    failing = [result for result in results if result is not None]
    print(f"breaks: {sum(failing)} of {len(failing)} failing jobs are named")
    return sum(failing) >= 0.9 * len(failing)


def copies_of(entry, libraries):
    name = entry["name"]
    if entry.get("in") in ("site", "toolkit"):
        return list((SITE if entry["in"] == "site" else TOOLKIT).glob(entry["path"]))
    if "in" in entry:
        return list(Path("/usr").glob(entry["path"]))
    directories = os.environ["PATH"].split(":") + os.environ.get("LD_LIBRARY_PATH", "").split(":")
    found = [Path(directory, name) for directory in directories if Path(directory, name).exists()]
    return found + [path for path in libraries if path.name == name]


def without(name, record, paths, is_recorded):
    scan = f"{SYMCHECK} scan {sys.prefix} --probe --usage {record} --format json"
    job = shell(
        f"gone {' '.join(map(str, paths))}; {JOBS[name]} >&2; echo $?; {scan}" if paths else f"echo 0; {scan}"
    )
    status, _, report = job.stdout.partition("\n")
    errors = [each for each in json.loads(report or "{}").get("findings", []) if each["severity"] == "error"]
    if not is_recorded:
        errors = [
            each for each in errors if not re.search("belongs to .* is gone|record lists", each["text"])
        ]
    outcome = (is_recorded, status != "0", bool(errors))
    messages = [each["message"][:200] for each in errors]
    print(f"{name} without {paths and paths[0]}: {outcome} {messages}\n", end="", flush=True)
    if outcome[1] and not outcome[2]:
        print(job.stderr[-600:])
    return outcome


def usage():
    with tempfile.TemporaryDirectory() as directory:
        names = ["torch", "jax", "cupy"]
        records = {name: Path(os.environ.get("RECORDS", directory), f"{name}.json") for name in names}
        # A file that a job has mapped is needed, whether the record or DT_NEEDED says so.
        sources = {
            name: f"import jobs; jobs.with_{name}(); print(open('/proc/self/maps').read())" for name in names
        }
        sources["torch"] = "import jobs; jobs.with_triton(); " + sources["torch"]
        JOBS["torch"] = f"python -c {shlex.quote(sources['torch'])} >/dev/null"
        runs = each(
            shell,
            [
                [watched(f"python -c {shlex.quote(sources[name])}", f"--record {records[name]}")]
                for name in names
            ],
        )
        cached = re.findall(r"=> (.*)", subprocess.check_output(["ldconfig", "-p"], text=True))
        libraries = sorted(SITE.rglob("lib*.so*")) + list(map(Path, cached))
        cases = [(name, records[name], [], False) for name in names]
        for name, run in zip(names, runs, strict=True):
            assert run.returncode == 0, run.stderr
            record = json.loads(records[name].read_text())
            entries = record["libraries"] + record["tools"]
            held = {tuple(copies_of(entry, libraries)) for entry in entries if entry["name"] != "bash"}
            cases += [(name, records[name], paths, True) for paths in sorted(held) if paths]
            others = [path for path in libraries if SITE in path.parents and path.name not in run.stdout]
            others += [TOOLKIT / "bin/nvdisasm", TOOLKIT / "bin/nvcc"]
            cases += [(name, records[name], [path], False) for path in random.Random(name).sample(others, 7)]
        results = each(without, cases)
    for outcome in sorted(set(results)):
        print(f"usage: recorded, job fails, scan fails = {outcome}: {results.count(outcome)}")
    return all(
        scan_fails >= job_fails if is_recorded else not scan_fails and not job_fails
        for is_recorded, job_fails, scan_fails in results
    )


if __name__ == "__main__":
    parts = {"healthy": healthy, "breaks": breaks, "usage": usage}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(results))
