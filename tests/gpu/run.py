"""Compares symcheck's verdicts with a real driver's, on an sm_90 GPU.

run.py build DIR [DSL_ENVIRONMENT [NVCC_13_5]]   builds the cases; this needs nvcc and no GPU
run.py judge DIR                                 runs them; this needs a GPU and no compiler
run.py guard DIR                                 runs CuTe DSL jobs under the guard; this Python needs the DSL
"""

import ctypes
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from device_cases import (
    CODE_FOR_ERROR,
    IMAGES,
    NEWER,
    RELEASES,
    SPECIAL,
    build_image,
    build_release,
    build_special,
)
from lab import BUILD, ROOT, SYMCHECK, Lab

VERDICTS = set().union(*CODE_FOR_ERROR.values())


def build(directory, environment=None, newer_nvcc=None):
    directory.mkdir(parents=True, exist_ok=True)
    for name in SPECIAL:
        build_special(directory, name)
    for name in NEWER if newer_nvcc else ():
        build_special(directory, name, newer_nvcc)
    for name in IMAGES:
        build_image(directory, name)
    for name in RELEASES:
        for kind in ("cubin", "ptx"):
            build_release(directory, name, kind)
    if not environment:
        return
    exports = [("add_one", arch, []) for arch in ("sm_90a", "sm_80", "sm_100a")]
    for script, arch, extra in [*exports, ("release", "sm_90a", ["24"]), ("release", "sm_90a", ["32"])]:
        scratch = directory / "export"
        scratch.mkdir()
        command = [f"{environment}/bin/python", ROOT / f"fixtures/dsl/{script}.py", scratch, *extra]
        subprocess.run(command, check=True, env=os.environ | {"CUTE_DSL_ARCH": arch})
        (scratch / ("release.o" if extra else "add_one_c.o")).rename(
            directory / f"{script}.{arch}{'-'.join(['', *extra])}.o"
        )
        shutil.rmtree(scratch)


def launch(path):
    """Exits after printing the driver's first error, since an error 715 spoils the process."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
    name, threads = (b"release", 384) if "-sm_" in path.name else (b"add_one", 32)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    steps = [
        lambda: cuda.cuInit(0),
        lambda: cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0),
        lambda: cuda.cuCtxSetCurrent(context),
        lambda: cuda.cuModuleLoadData(ctypes.byref(module), path.read_bytes()),
        lambda: cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name),
        lambda: cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4096)),
        lambda: cuda.cuMemsetD8_v2(memory, 0, ctypes.c_size_t(4096)),
        lambda: cuda.cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, None, arguments, None),
        cuda.cuCtxSynchronize,
    ]
    print("error", next(filter(None, (step() for step in steps)), 0))


def compare(path):
    lab = Lab(path.parent)
    special = (SPECIAL | NEWER).get(path.name)
    lab.env = dict(os.environ) | ({special[2]: "1"} if special and special[2] else {})
    if path.suffix == ".o":
        real = lab.run(BUILD / "examples/gpu-executor", path, path.name.partition(".")[0])
    else:
        real = lab.run(sys.executable, Path(__file__).resolve(), "launch", path)
    error = int(real.stdout.rpartition("error ")[2].split(":")[0])
    answer = lab.ask(path, "--load-images")
    predicted = answer.codes() & VERDICTS
    agrees = predicted == CODE_FOR_ERROR.get(error) and ("image-rejected" in answer.codes()) == (
        error not in (0, 715)
    )
    if special:
        # Without the driver's own answer to the load.
        answer = lab.ask(path, "--probe")
        agrees = (error, answer.codes()) == (special[3], {special[4]} - {None})
    print(
        f"{'agree ' if agrees else 'DIFFER'}  {path.name:32} driver {error:3}  "
        f"symcheck {sorted(answer.codes())}",
        flush=True,
    )
    return agrees


def judge(directory):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(compare, sorted(directory.iterdir())))
    print(f"{sum(results)} of {len(results)} agree")
    return 0 if results and all(results) else 1


def guard(directory):
    """A job that fails must end in its finding, and a sound one run as it does without the guard."""
    lab, agreed = Lab(directory), []
    cases = [
        ("24", "sm_90a", "call-after-register-release"),
        ("32", "sm_90a", None),
        ("0", "sm_80", "no-kernel-image"),
        ("0", "sm_90a", None),
    ]
    for registers, arch, code in cases:
        lab.env = dict(os.environ, CUTE_DSL_ARCH=arch)
        job = [sys.executable, ROOT / "fixtures/dsl/launch.py", registers]
        plain, guarded = lab.run(*job), lab.run(SYMCHECK, "run", "--", *job)
        if code:
            agreed.append(plain.returncode != 0 and f"error[{code}]" in guarded.stderr)
        else:
            agreed.append(
                (guarded.returncode, guarded.stdout) == (0, plain.stdout) and "symcheck" not in guarded.stderr
            )
        print("agree " if agreed[-1] else "DIFFER", registers, arch, plain.returncode, guarded.stderr[-400:])
    return not all(agreed)


if __name__ == "__main__":
    sys.exit(
        {"build": build, "guard": guard, "judge": judge, "launch": launch}[sys.argv[1]](
            Path(sys.argv[2]).resolve(), *sys.argv[3:]
        )
    )
