"""Each thing that a shipped profile looks for is broken in turn, and the real package gives the verdict."""

import os
import sysconfig
from pathlib import Path

import jit_jobs
import pytest
from lab import ROOT, SYMCHECK, Answer, site_of

TOOLKIT = Path("/usr/local/cuda")
HEADERS = sysconfig.get_path("include")
# Each break is a shell command in a mount namespace of its own. $S is site-packages.
PRELUDE = """set -e
hide() { for path; do [ ! -d "$path" ] || mount -t tmpfs none "$path"; done; }
without() {
    for path; do
        directory=$(realpath "$(dirname "$path")") && layer=$(mktemp -d -p "$PWD")
        mkdir "$layer.real" && mount --rbind "$directory" "$layer.real"
        ln -s "$layer.real"/* "$layer" && rm "${layer:?}/$(basename "$path")"
        mount --bind "$layer" "$directory"
    done
}
only() { mkdir -p only; for name; do ln -sf "$(command -v "$name")" only; done; PATH=$PWD/only; }
noexec() { mkdir -p "$1"; mount -t tmpfs -o noexec none "$1"; }
no_toolkit() { hide "$(realpath /usr/local/cuda)" /usr/local/lib /usr/local/lib64 /usr/local/include; }
"""
BINUTILS = "as ld sh"
PIP_TOOLKIT = "hide /usr/local/lib /usr/local/lib64; export CUDA_HOME=$S/nvidia/cu13"
OLD_GCC_LIMIT = """header=$(realpath /usr/local/cuda/include/crt/host_config.h)
    sed 's/#if __GNUC__ > .*/#if __GNUC__ > 9/' $header >limit.h; mount --bind limit.h $header"""
NVCC_BREAKS = [
    ("", 90, None),
    ("", 70, "nvcc"),
    ("export CUDA_HOME=/absent", 90, "toolkit"),
    ("without /usr/local/cuda/bin/nvcc", 90, "nvcc"),
    ("without /usr/local/cuda/include/cuda_runtime_api.h; hide /usr/local/include", 90, "CUDA headers"),
    ("without /usr/local/cuda/lib64/libcudart.so; hide /usr/local/lib /usr/local/lib64", 90, "libcudart.so"),
    ("export CC=absent", 90, "nvcc's gcc"),
    ("export CXX=absent", 90, "C++ compiler"),
    (OLD_GCC_LIMIT, 90, "nvcc's gcc"),
    ("without $S/../../../bin/ninja; PATH=$S/../../../bin:$PATH; without /usr/bin/ninja", 90, "ninja"),
    ("noexec $HOME", 90, "cache"),
]
CUPY_BREAKS = [
    ("", 90, None),
    ("hide $S/nvidia/cuda_nvrtc", 90, "NVRTC"),
    ("hide $S/nvidia/cuda_runtime", 90, "CUDA headers"),
    ("export CUPY_CACHE_DIR=/dev/null/cache", 90, "cache"),
]
CUPY_13 = "no_toolkit; export LD_LIBRARY_PATH=$S/nvidia/cuda_nvrtc/lib"
# The title, its environment, its job, what all of its cases share, and each break with a GPU and its subject.
PROFILES = [
    ("Triton", "triton", jit_jobs.TRITON, "", [
        ("", 90, None),
        ("", 121, "ptxas"),
        (f"export TRITON_PTXAS_PATH={TOOLKIT}/bin/ptxas", 121, None),
        ("without $S/triton/backends/nvidia/bin/ptxas", 90, "ptxas"),
        (f"only {BINUTILS}", 90, "C compiler"),
        ("export CC=absent", 90, "C compiler"),
        (f"hide {HEADERS}", 90, "Python.h"),
        ("without driver/libcuda.so; hide /usr/local/lib", 90, "libcuda.so"),
        ("noexec $HOME", 90, "cache"),
    ]),
    ("Triton", "triton-3.3", jit_jobs.TRITON, "", [
        ("", 90, None),
        ("", 100, None),
        ("without $S/triton/backends/nvidia/bin/ptxas-blackwell", 100, "ptxas-blackwell"),
    ]),
    ("Triton", "vllm", jit_jobs.TRITON, "", [
        ("", 121, None),
        ("without $S/triton/backends/nvidia/bin/ptxas-blackwell", 121, "ptxas-blackwell"),
        ("without driver/libcuda.so; hide /usr/local/lib", 90, None),
    ]),
    ("cuTile", "cutile", jit_jobs.CUTILE, "no_toolkit", [
        ("", 100, None),
        ("without $S/nvidia/cu13/bin/tileiras", 100, "tileiras"),
        ("without $S/nvidia/cu13/lib/libnvvm.so.4", 100, "libnvvm"),
        ("mount --bind /dev/null $S/nvidia/cu13/bin/ptxas", 100, "ptxas"),
    ]),
    ("CuPy", "cupy-13", jit_jobs.CUPY, CUPY_13, [*CUPY_BREAKS, ("unset LD_LIBRARY_PATH", 90, "NVRTC")]),
    ("CuPy", "cupy", jit_jobs.CUPY, "no_toolkit", CUPY_BREAKS),
    ("numba-cuda", "numba-cuda", jit_jobs.NUMBA_CUDA, "no_toolkit", [
        ("", 90, None),
        ("hide $S/nvidia/cuda_nvrtc", 90, "NVRTC"),
        ("hide $S/nvidia/cuda_nvcc/nvvm/lib64", 90, "NVVM"),
        ("hide $S/nvidia/cuda_nvcc/nvvm/libdevice", 90, "libdevice"),
    ]),
    ("numba-cuda", "numba-cuda", jit_jobs.NUMBA_CUDA, "hide $S/nvidia/cuda_nvcc/nvvm/libdevice", [
        ("export CUDA_HOME=/absent", 90, "libdevice"),
        ("export CUDA_PATH=/usr", 90, "libdevice"),
    ]),
    ("JAX", "jax", jit_jobs.JAX_LIBRARIES, "no_toolkit; without /etc/ld.so.cache", [
        ("", 90, None),
        ("hide $S/nvidia/cuda_runtime", 90, "CUDA runtime"),
        ("hide $S/nvidia/cublas", 90, "cuBLAS"),
        ("hide $S/nvidia/cuda_cupti", 90, "CUPTI"),
        ("hide $S/nvidia/cusparse", 90, "cuSPARSE"),
        ("hide $S/nvidia/cufft", 90, "cuFFT"),
        ("hide $S/nvidia/cudnn", 90, "cuDNN"),
    ]),
    ("FlashInfer", "vllm", jit_jobs.FLASHINFER, "", [*NVCC_BREAKS, (PIP_TOOLKIT, 90, "libcudart.so")]),
    ("torch", "vllm", jit_jobs.TORCH, "", [
        *NVCC_BREAKS,
        (f"hide {HEADERS}", 90, "Python.h"),
        ("hide $S/torch/include", 90, "torch's headers"),
    ]),
]  # fmt: skip
CASES = [
    pytest.param(title, name, job, f"{shared}\n{step}", arch, subject, id=f"{title}-{name}-{index}-{subject}")
    for title, name, job, shared, breaks in PROFILES
    for index, (step, arch, subject) in enumerate(breaks)
]


@pytest.fixture
def broken(lab):
    """Runs a command on a machine with a driver's files, after a break that no other process sees."""
    if os.geteuid() or lab.run("unshare", "--mount", "true").returncode:
        pytest.skip("a mount namespace needs root")
    if not (TOOLKIT / "bin/nvcc").exists():
        pytest.skip("nvcc is not installed")
    lab.copy(TOOLKIT / "lib64/stubs/libcuda.so", "driver/libcuda.so.1")
    lab.link("driver/libcuda.so", "libcuda.so.1")

    def run(environment, step, *command):
        home = lab / f"home-{len(list(lab.directory.iterdir()))}"
        home.mkdir()
        variables = {"S": site_of(environment), "HOME": home, "PYTHONDONTWRITEBYTECODE": 1}
        variables |= {"TRITON_LIBCUDA_PATH": lab / "driver", "LD_LIBRARY_PATH": lab / "driver"}
        script = f'{PRELUDE}\n{step}\necho set up >&2; exec "$@"'
        process = lab.run("unshare", "--mount", "bash", "-c", script, "bash", *command, **variables)
        assert "set up" in process.stderr, process.stderr
        return process

    return run


def faults(broken, environment, step, title, arch):
    doctor = [SYMCHECK, "doctor", environment, "--arch", arch, "--driver", "580.95.05", "--format", "json"]
    findings = Answer(broken(environment, step, *doctor)).findings
    return [each for each in findings if title in str(each.get("jits")) and each["severity"] != "note"]


@pytest.mark.parametrize(("title", "name", "job", "step", "arch", "subject"), CASES)
def test_the_package_agrees_with_the_doctor(lab, real, broken, title, name, job, step, arch, subject):
    environment, script = real(name), lab.write("job.py", f"ARCH = {arch}\n{job}")
    outcome = broken(environment, step, environment / "bin/python", script)
    assert (outcome.returncode != 0) == bool(subject), outcome.stderr[-1500:]
    found = faults(broken, environment, step, title, arch)
    # One variable that breaks several JITs is one finding, with the subject of the first.
    named = [each for each in found if each["subject"] == subject or title not in each["jit"]]
    assert named if subject else not found, outcome.stderr[-1500:]


@pytest.mark.parametrize(
    ("title", "name", "job", "step", "arch"),
    [
        ("Triton", "triton", jit_jobs.TRITON, "", 121),
        ("Triton", "triton", jit_jobs.TRITON, "without driver/libcuda.so; hide /usr/local/lib", 90),
        ("Triton", "triton", jit_jobs.TRITON, "export CC=absent", 90),
        ("CuPy", "cupy-13", jit_jobs.CUPY, "no_toolkit", 90),
        ("FlashInfer", "vllm", jit_jobs.FLASHINFER, "export CUDA_HOME=/absent", 90),
    ],
    ids=["ptxas", "libcuda.so", "CC", "NVRTC", "CUDA_HOME"],
)
def test_the_printed_fix_mends_the_jit(lab, real, broken, title, name, job, step, arch):
    environment, script = real(name), lab.write("job.py", f"ARCH = {arch}\n{job}")
    mended = "\n".join([step, *(each["fix"] for each in faults(broken, environment, step, title, arch))])
    outcome = broken(environment, mended, environment / "bin/python", script)
    assert mended != step and outcome.returncode == 0, outcome.stderr[-1500:]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("src/core/knowledge/profiles/*.json")), ids=lambda path: path.stem
)
def test_a_shipped_profile_is_valid_as_a_users(lab, path):
    assert lab.ask("doctor", "--no-probe", "--profile", path).status == 0
