"""What a toolchain row's "tried_as" stands for. Each takes the tool's words, and a GPU such as 90 or None."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

KERNEL = "__global__ void kernel(float *values) { *values = sinf(*values); }\n"


def run(name: str, source: str, *words: str) -> None:
    Path(name).write_text(source, encoding="utf-8")
    status = subprocess.run([*words, name], check=False).returncode
    if status:
        sys.exit(status if status > 0 else f"{words[0]} was killed by signal {-status}")


def for_gpu(arch: int | None) -> list[str]:
    return [f"-arch=sm_{arch}"] if arch else []


def c(tool: list[str], arch: int | None, name: str = "launcher.c", header: str = "stdlib.h") -> None:
    source = f"#include <{header}>\n#include <Python.h>\nvoid *launch(void) {{ return malloc(1); }}\n"
    # Debian's default scheme names a directory under /usr/local, where its headers are not.
    headers = sysconfig.get_path("include", "posix_prefix")
    run(name, source, *tool, "-shared", "-fPIC", f"-I{headers}", "-o", "launcher.so")
    ctypes.CDLL("./launcher.so")


def cxx(tool: list[str], arch: int | None) -> None:
    c(tool, arch, "launcher.cpp", "string")


def nvcc(tool: list[str], arch: int | None) -> None:
    host = ["-ccbin", os.environ["CC"]] if os.environ.get("CC") else []
    run("kernel.cu", KERNEL, *tool, *host, *for_gpu(arch), "-c", "-o", "emitted.o")


def ptxas(tool: list[str], arch: int | None) -> None:
    source = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry kernel() { ret; }\n"
    run("kernel.ptx", source, *tool, *for_gpu(arch), "-o", "emitted.cubin")


def nvrtc(tool: list[str], arch: int | None) -> None:
    library, program, size = ctypes.CDLL(tool[0]), ctypes.c_void_p(), ctypes.c_size_t()
    options = [option.encode() for option in for_gpu(arch)]
    library.nvrtcCreateProgram(ctypes.byref(program), KERNEL.encode(), b"kernel.cu", 0, None, None)
    failed = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * 1)(*options))
    part = "ProgramLog" if failed else "CUBIN"
    getattr(library, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
    result = ctypes.create_string_buffer(size.value)
    getattr(library, f"nvrtcGet{part}")(program, result)
    if failed:
        sys.exit(result.value.decode(errors="replace"))
    Path("emitted.cubin").write_bytes(result.raw)
