"""Device images with the answer that driver 580 gives to each on sm_90. tests/gpu/run.py confirms them."""

import subprocess
from pathlib import Path

from lab import ROOT, find_tool

NVCC = find_tool("nvcc")
KERNEL, RELEASE = ROOT / "fixtures/device/kernel.cu", ROOT / "fixtures/device/release.cu"
CODE_FOR_ERROR = {
    0: set(),
    209: {"no-kernel-image"},
    218: {"no-kernel-image"},
    222: {"ptx-too-new"},
    715: {"call-after-register-release"},
}

# A name with a suffix of its own is a bare image; the others are fatbins of the images between the "+".
IMAGES = {
    "sm_90.cubin": 0,
    "sm_90a.cubin": 0,
    "sm_90+lz4": 0,
    "sm_90a+lz4": 0,
    "sm_90+zstd": 0,
    "sm_90a+zstd": 0,
    "sm_80.cubin": 209,
    "sm_89.cubin": 209,
    "sm_100.cubin": 209,
    "sm_100f.cubin": 209,
    "sm_120.cubin": 209,
    "compute_80.ptx": 0,
    "compute_90a.ptx": 0,
    "compute_100.ptx": 218,
    "newer_80.ptx": 222,
    "sm_80": 209,
    "sm_80+compute_80": 0,
    "sm_100+compute_100": 209,
    "sm_80+newer_80": 222,
    "sm_90+newer_80": 0,
    "compute_80+newer_90": 222,
    "compute_90+newer_80": 0,
    "sm_100f": 209,
}
RELEASES = {
    "DIRECT-24": 715,
    "LOOP-24": 715,
    "NOINLINE-24": 715,
    "REJOINED-24": 715,
    "MALLOC-24": 715,
    "FREE-24": 715,
    "DIRECT-32": 0,
    "DIRECT-40": 0,
    "BEFORE-24": 0,
    "OTHER_BRANCH-24": 0,
    "RAISED-24": 0,
    "ORDINARY-24": 0,
    "ASSERT-24": 0,
}


CALLS_OUTSIDE = """extern __device__ float outside(float);
extern "C" __global__ void add_one(float *values) { values[0] = outside(values[1]); }"""
READS_OUTSIDE = CALLS_OUTSIDE.replace("(float);", ";").replace("(values[1])", "")
CALLS_DRIVER = """#include <cassert>
#include <cstdio>
extern "C" __global__ void add_one(float *values) {
    assert(values); free(malloc(1)); if (values[0]) printf("x"); }"""
# For each file: its source (None for KERNEL), nvcc's flags, a variable, the driver's error and our code.
SPECIAL = {
    "rdc-calls-outside.cubin": (
        CALLS_OUTSIDE,
        "-cubin -rdc=true -arch=sm_90",
        None,
        500,
        "unresolved-symbol",
    ),
    "rdc-calls-outside.ptx": (CALLS_OUTSIDE, "-ptx -rdc=true -arch=sm_90", None, 218, "unresolved-symbol"),
    "rdc-reads-outside.cubin": (
        READS_OUTSIDE,
        "-cubin -rdc=true -arch=sm_90",
        None,
        500,
        "unresolved-symbol",
    ),
    "rdc-with-strings.cubin": (CALLS_DRIVER, "-cubin -rdc=true -arch=sm_90", None, 200, "image-rejected"),
    "rdc-needs-nothing.cubin": (None, "-cubin -rdc=true -arch=sm_90", None, 0, None),
    "calls-driver.cubin": (CALLS_DRIVER, "-cubin -arch=sm_90", None, 0, None),
    "calls-driver.ptx": (CALLS_DRIVER, "-ptx -arch=sm_90", None, 0, None),
    "lto-alone.fatbin": (None, "-fatbin -dlto -arch=lto_90", None, 209, "no-kernel-image"),
    "forced-without-ptx.fatbin": (
        None,
        "-fatbin -gencode=arch=compute_90,code=sm_90",
        "CUDA_FORCE_PTX_JIT",
        209,
        "no-kernel-image",
    ),
    "forced-with-ptx.fatbin": (None, "-fatbin -arch=sm_90", "CUDA_FORCE_PTX_JIT", 0, None),
    "disabled-only-ptx.fatbin": (
        None,
        "-fatbin -arch=compute_90",
        "CUDA_DISABLE_PTX_JIT",
        223,
        "no-kernel-image",
    ),
    "disabled-with-cubin.fatbin": (None, "-fatbin -arch=sm_90", "CUDA_DISABLE_PTX_JIT", 0, None),
}
# These take the nvcc of CUDA 13.5.
NEWER = {
    "newer-minor.cubin": (None, "-cubin -arch=sm_90", None, 0, None),
    "concat.fatbin": (
        None,
        "-fatbin --concat -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90",
        None,
        209,
        "driver-too-old",
    ),
}


def build_special(directory, name, nvcc=NVCC):
    source, flags, *_ = (SPECIAL | NEWER)[name]
    path = Path(directory, name)
    if source:
        path.with_suffix(".cu").write_text(source)
    run(nvcc, *flags.split(), path.with_suffix(".cu") if source else KERNEL, "-o", path)
    path.with_suffix(".cu").unlink(missing_ok=True)
    return path


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def bare_image(directory, target):
    path = Path(directory, target + (".cubin" if target.startswith("sm_") else ".ptx"))
    if not path.exists():
        run(NVCC, f"-{path.suffix[1:]}", f"-arch={target.replace('newer', 'compute')}", KERNEL, "-o", path)
        if target.startswith("newer"):
            lines = path.read_text().splitlines(keepends=True)
            path.write_text(
                "".join(".version 9.1\n" if line.startswith(".version") else line for line in lines)
            )
    return path


def fatbin(path, images, packing=None):
    """`images` maps each target to its file."""
    flags = ["--compress=false"]
    if packing:
        flags = ["--compress-all", f"--compress-mode={'speed' if packing == 'lz4' else 'size'}"]
    for target, image in images.items():
        flags.append(
            f"--image3=kind={'elf' if image.suffix == '.cubin' else 'ptx'},"
            f"sm={target.split('_')[1]},file={image}"
        )
    run(Path(NVCC).with_name("fatbinary"), "-64", f"--create={path}", *flags)
    return path


def build_image(directory, name):
    if "." in name:
        return bare_image(directory, Path(name).stem)
    parts = name.split("+")
    packing = parts.pop() if parts[-1] in ("lz4", "zstd") else None
    return fatbin(
        Path(directory, f"{name}.fatbin"), {part: bare_image(directory, part) for part in parts}, packing
    )


def build_release(directory, name, kind, arch="sm_90a"):
    """`kind` is cubin or ptx."""
    macro, registers = name.split("-")
    path = Path(directory, f"{name}-{arch}.{kind}")
    if not path.exists():
        run(NVCC, f"-{kind}", f"-arch={arch}", f"-D{macro}", f"-DREGISTERS={registers}", RELEASE, "-o", path)
    return path
