"""Breaks a real GPU stack in one way at a time, and holds `doctor` against the jobs of jobs.py.

    breaks.py [NAME...]

A break that makes a job fail must bring a new error or warning that names it. No other break may bring an
error. Run it as root, with a Python that has torch, Triton, CuPy, numba-cuda and JAX for CUDA 13, and with
nvcc on PATH. Files are changed only in an overlay, in a mount namespace.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from lab import SYMCHECK

JOBS = ["torch", "triton", "extension", "cupy", "numba", "jax"]
LIB = '"$SITE"/nvidia/cu13/lib'
# Each has a command for the shell, and a word that its finding must hold.
BREAKS = {
    "other architecture": ("export TORCH_CUDA_ARCH_LIST=8.0", "TORCH_CUDA_ARCH_LIST"),
    "dropped architecture": ("export TORCH_CUDA_ARCH_LIST='7.0;9.0'", "TORCH_CUDA_ARCH_LIST"),
    "earlier PTX": ("export TORCH_CUDA_ARCH_LIST=8.0+PTX", "TORCH_CUDA_ARCH_LIST"),
    "Numba's architecture": ("export NUMBA_FORCE_CUDA_CC=8.0", "NUMBA_FORCE_CUDA_CC"),
    "forced PTX": ("export CUDA_FORCE_PTX_JIT=1", "CUDA_FORCE_PTX_JIT"),
    "disabled PTX": ("export CUDA_DISABLE_PTX_JIT=1", "CUDA_DISABLE_PTX_JIT"),
    "hidden GPU": ("export CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES"),
    "no C compiler": ("export CC=/absent/cc", "CC"),
    "wrong toolkit": ("export CUDA_HOME=/absent", "CUDA_HOME"),
    "unwritable cache": ("export TRITON_CACHE_DIR=/etc/passwd/cache", "cache"),
    "stub driver": (
        'ln -s "$TOOLKIT/lib64/stubs/libcuda.so" ~/libcuda.so.1; export LD_LIBRARY_PATH=~:$LD_LIBRARY_PATH',
        "stub",
    ),
    "no NVRTC builtins": (
        f'rm {LIB}/libnvrtc-builtins* "$TOOLKIT"/lib64/libnvrtc-builtins*',
        "libnvrtc-builtins",
    ),
    "no cuDNN graph": ('rm "$SITE"/nvidia/cudnn/lib/libcudnn_graph*', "libcudnn_graph"),
    "no cuDNN heuristic": ('rm "$SITE"/nvidia/cudnn/lib/libcudnn_heuristic*', "libcudnn_heuristic"),
    "no cuBLASLt": (f'rm {LIB}/libcublasLt* "$TOOLKIT"/lib64/libcublasLt*', "libcublasLt"),
    "cut NCCL": (
        'cd "$SITE/nvidia/nccl/lib"; head -c 99999 libnccl.so.2 >x; mv x libnccl.so.2; cd',
        "libnccl",
    ),
    "no cuSOLVER for several GPUs": (f"rm {LIB}/libcusolverMg*", "libcusolverMg"),
    "no nvJitLink": (f'rm {LIB}/libnvJitLink* "$TOOLKIT"/lib64/libnvJitLink*', "libnvJitLink"),
    "no ptxas in Triton": ('rm "$SITE/triton/backends/nvidia/bin/ptxas"', "ptxas"),
    "no libtriton": ('rm "$SITE/triton/_C/libtriton.so"', "libtriton"),
    "no ptxas in the toolkit": ('rm "$TOOLKIT/bin/ptxas"', "ptxas"),
    "no cicc": ('rm "$TOOLKIT/nvvm/bin/cicc"', "cicc"),
    "no libdevice": ('rm -r "$TOOLKIT/nvvm/libdevice"', "libdevice"),
    "no NVVM": ('rm -r "$TOOLKIT/nvvm/lib64"', "NVVM"),
    "no headers of torch": ('rm -r "$SITE/torch/include"', "headers"),
    "no plugin of JAX": ('rm "$SITE"/jax_plugins/xla_cuda13/*.so', "xla_cuda_plugin"),
    "no nvdisasm": ('rm "$TOOLKIT/bin/nvdisasm"', "nvdisasm"),
}
SCRIPT = """set -e
mount -t tmpfs none "$HOME"; cd
for directory in "$SITE" "$TOOLKIT"; do
    changes=$(mktemp -d -p "$HOME"); mkdir "$changes/upper" "$changes/work"
    mount -t overlay none -o "lowerdir=$directory,upperdir=$changes/upper,workdir=$changes/work" "$directory"
done
{command}
exec "$@"
"""


def outcome_here():
    jobs = {
        name: subprocess.Popen(
            [sys.executable, Path(__file__).with_name("jobs.py"), name],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for name in JOBS
    }
    doctor = subprocess.run(
        [SYMCHECK, "doctor", sys.prefix, "--format", "json"], capture_output=True, check=False
    )
    said = {name: job.communicate()[0] for name, job in jobs.items()}
    failed = {name: said[name].strip()[-300:] for name, job in jobs.items() if job.returncode}
    return {
        "failed": failed,
        "findings": [each for each in json.loads(doctor.stdout)["findings"] if each["severity"] != "note"],
    }


def outcome_of(command, program=None):
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {
            "HOME": home,
            "SITE": sysconfig.get_path("purelib"),
            "TOOLKIT": str(Path(shutil.which("nvcc")).resolve().parents[1]),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        script = [
            "bash",
            "-c",
            SCRIPT.format(command=command),
            "bash",
            sys.executable,
            program or Path(__file__).resolve(),
            "--here",
        ]
        return json.loads(subprocess.check_output(["unshare", "--mount", *script], env=variables))


def agrees(name, sound):
    command, word = BREAKS[name]
    outcome = outcome_of(command)
    known = {each["message"] for each in sound["findings"]}
    new = [each for each in outcome["findings"] if each["message"] not in known]
    failed = {job: text for job, text in outcome["failed"].items() if job not in sound["failed"]}
    agreed = (
        any(word in each["text"] for each in new)
        if failed
        else all(each["severity"] != "error" for each in new)
    )
    lines = [f"{'agree ' if agreed else 'DIFFER'} {name}; fails: {', '.join(failed) or 'nothing'}"]
    lines += [f"    {each['severity']}: {each['message'][:160]}" for each in new]
    print(
        *lines, *[f"    {job}: {text!r}" for job, text in failed.items() if not agreed], sep="\n", flush=True
    )
    return agreed


if __name__ == "__main__":
    if sys.argv[1:] == ["--here"]:
        sys.exit(print(json.dumps(outcome_here())))
    sound = outcome_of(":")
    print(
        "unbroken:",
        sound["failed"],
        [(each["severity"], each["message"]) for each in sound["findings"]],
        flush=True,
    )
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: agrees(name, sound), sys.argv[1:] or BREAKS))
    print(f"{sum(results)} of {len(results)} agree")
    sys.exit(bool(sound["failed"]) or not all(results))
