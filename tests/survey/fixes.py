"""Runs the command of `symcheck fix` in broken real environments, and then the real import.

    fixes.py [--count N] [--seed N] [NAME...]

The breaks are those of CASES, and random ones as in breaks.py. It needs uv and micromamba.
"""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from breaks import KINDS, Breaker, Copy, failing_imports
from real import LISTED, SYMCHECK, create, import_modules

TORCH = ["torch==2.6.0", "numpy==2.2.6", "setuptools"]
ON_570 = ["--arch", "H100", "--driver", "570.172.08"]
# What is installed, what is then laid over it (or with "-", removed), and what must import.
CASES = {
    "torchaudio": (TORCH, ["torchaudio==2.11.0"], "torchaudio"),
    "torchvision": ([*TORCH, "pillow"], ["torchvision==0.22.1"], "torchvision"),
    "xformers": (TORCH, ["xformers==0.0.31"], "xformers.ops"),
    "triton": (TORCH, ["triton==3.5.0"], "torch._inductor.runtime.triton_heuristics"),
    "cudnn": (TORCH, ["-nvidia-cudnn-cu12"], "torch"),
    "nvjitlink": (TORCH, ["nvidia-nvjitlink-cu12==12.1.105"], "torch"),
    "nccl": (TORCH, ["nvidia-nccl-cu12==2.18.1"], "torch"),
    "torchao": (TORCH, ["torchao==0.13.0"], "torchao"),
    "onnxruntime": (["onnxruntime-gpu[cuda,cudnn]==1.22.0"], ["onnxruntime==1.22.0"], "onnxruntime"),
    "opencv": (["numpy==2.2.6"], ["opencv-python-headless==4.8.1.78"], "cv2"),
    "pandas": (["pandas==2.0.3"], ["numpy==2.2.6"], "pandas"),
    "jax": (["jax[cuda12]==0.6.2"], ["jax-cuda12-plugin==0.5.3"], "jax"),
    "cupy": (["cupy-cuda13x[ctk]"], [], "cupy"),
}
FOR_570 = set(CASES)
NEW_TORCH, NUMPY_2 = ["torch==2.16.0", "numpy", "pillow"], ["numpy==2.2.6"]
# These were chosen before any was tried. Where a GPU and a driver follow, they are what is broken.
CASES |= {
    "cupy-on-v100": (["cupy-cuda13x==13.6.0"], [], "cupy", "V100", "535"),
    "onnxruntime-on-550": (["onnxruntime-gpu"], [], "onnxruntime", "A10", "550"),
    "warp-on-470": (["warp-lang"], [], "warp", "T4", "470"),
    "bindings-on-570": (["cuda-bindings", "nvidia-cuda-nvrtc"], [], "cuda.bindings.nvrtc", "H100", "570"),
    "numba-on-535": (["numba-cuda[cu13]"], [], "numba.cuda", "T4", "535"),
    "cute-on-570": (["nvidia-cutlass-dsl[cu13]"], [], "cutlass", "A100", "570"),
    "xgboost-on-p100": (["xgboost"], [], "xgboost", "P100", "535"),
    "jax-on-570": (["jax", "jax-cuda13-plugin"], [], "jax", "H100", "570"),
    "triton-on-b200": (["triton==3.1.0", "setuptools"], [], "triton", "B200", "580"),
    "bitsandbytes-on-b200": (NEW_TORCH, ["bitsandbytes==0.43.1"], "bitsandbytes", "B200", "580"),
    "old-torchvision": (NEW_TORCH, ["torchvision==0.25.0"], "torchvision"),
    "old-torchaudio": (NEW_TORCH, ["torchaudio==2.8.0"], "torchaudio"),
    "old-nccl": (NEW_TORCH, ["nvidia-nccl-cu13==2.27.7"], "torch"),
    "no-cusparselt": (NEW_TORCH, ["-nvidia-cusparselt-cu13"], "torch"),
    "old-tvm-ffi": ([*NEW_TORCH, "xgrammar"], ["apache-tvm-ffi==0.1.0"], "xgrammar"),
    "scipy": (["scipy==1.10.1"], NUMPY_2, "scipy.linalg"),
    "pyarrow": (["pyarrow==12.0.1"], NUMPY_2, "pyarrow"),
    "h5py": (["h5py==3.8.0"], NUMPY_2, "h5py"),
    "scikit-learn": (["scikit-learn==1.2.2", "scipy==1.14.1"], NUMPY_2, "sklearn"),
    "two-opencvs": (
        ["opencv-python-headless", "opencv-contrib-python-headless"],
        ["-opencv-python-headless"],
        "cv2",
    ),
}


def uv(prefix, verb, *words):
    return subprocess.run(["uv", "pip", verb, "--python", prefix, *words], capture_output=True, text=True)


def complaints(prefix):
    return {line for line in uv(prefix, "check").stderr.splitlines() if line.startswith("The package")}


def ask(*words):
    return json.loads(subprocess.run([SYMCHECK, *words, "--format", "json"], capture_output=True).stdout)


def outcome_of(prefix, modules, options):
    if ask("scan", prefix, *options)["ok"]:
        return "passes a scan", ""
    before, answer = complaints(prefix), ask("fix", prefix, *(options or ["--no-probe"]))
    if not answer.get("command"):
        return "NO COMMAND", answer["findings"][0]["message"]
    process = subprocess.run(["sh", "-c", answer["command"]], cwd="/", capture_output=True, text=True)
    errors = [error for error, _ in import_modules(prefix, modules).values() if error]
    if complaints(prefix) - before:
        return "NEW COMPLAINT", f"{answer['command']}: {complaints(prefix) - before}"
    if process.returncode or errors or not ask("scan", prefix, *options)["ok"]:
        refusal = process.stderr[-200:] if process.returncode else ""
        return "NOT MENDED", f"{answer['command']}: {refusal} {''.join(errors)[-300:]}"
    return "mended", answer["command"].replace(str(prefix), "env")


def named_case(name):
    base, changes, module, *device = CASES[name]
    with tempfile.TemporaryDirectory() as directory:
        prefix = Path(directory) / "env"
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", prefix], check=True)
        uv(prefix, "install", *base).check_returncode()
        for change in changes:
            words = ["uninstall", change[1:]] if change[0] == "-" else ["install", "--no-deps", change]
            uv(prefix, *words).check_returncode()
        options = ["--arch", device[0], "--driver", device[1]] if device else []
        yield name, *outcome_of(prefix, [module], options or (ON_570 if name in FOR_570 else []))


def random_cases(name, count, seed):
    original = create(name, LISTED["breaks"][name])
    with tempfile.TemporaryDirectory(dir=original.parent) as directory:
        breaker = Breaker(Copy(original, Path(directory)), seed)
        used = [
            each
            for each in breaker.packages
            if breaker.loaded & set(each.libraries) and each.name != "python"
        ]
        # No install mends a variable, or the system's own libraries.
        kinds = [kind for kind in KINDS if kind not in (Breaker.library_path, Breaker.slim_system)]
        for _ in range(count * 30):
            kind, package = breaker.pick(kinds), breaker.pick(used)
            try:
                failing = count and failing_imports(
                    breaker, kind.__name__, package, kind(breaker, package)[1]
                )
            except LookupError:
                failing = None
            if not failing:
                breaker.copy.restore()
                continue
            count -= 1
            history = breaker.copy.prefix / "conda-meta/history"
            if history.exists():
                breaker.copy.write(history, history.read_bytes())
            yield (
                f"{name}, {kind.__name__} of {package.name}",
                *outcome_of(breaker.copy.prefix, list(failing), []),
            )
            subprocess.run(["rm", "-r", breaker.copy.prefix, breaker.copy.aside], check=True)
            breaker.copy = Copy(original, Path(directory))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*CASES, *LISTED["breaks"]])
    parser.add_argument("--count", type=int, default=4, help="random breaks of each environment")
    parser.add_argument("--seed", type=int, default=0)
    options, tally = parser.parse_args(), collections.Counter()
    for name in options.names:
        for title, outcome, detail in (
            named_case(name) if name in CASES else random_cases(name, options.count, options.seed)
        ):
            tally[outcome] += 1
            print(f"{outcome}: {title}: {detail}", flush=True)
    print(dict(tally))
    sys.exit(bool(tally["NEW COMPLAINT"]) or tally["mended"] < 0.9 * (tally.total() - tally["passes a scan"]))
