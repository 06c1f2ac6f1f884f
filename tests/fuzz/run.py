"""run.py FUZZER SECONDS [PARSER...]: fuzzes each parser from seeds that are built here from our own sources.

An input that fails is left in the working directory; make a test of it.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from archives import docker_archive, tar_of
from device_cases import NVCC, build_image, build_release, fatbin
from lab import MODULE, ROOT, Lab, find_tool
from random_packages import IMPORTS, OPENS, OPTIONAL, SURE

PARSERS = [
    "elf",
    "dwarf",
    "archive",
    "windows",
    "squashfs",
    "ldcache",
    "fatbin",
    "cubin",
    "ptx",
    "record",
    "packages",
    "python",
    "wheel",
    "snapshot",
    "profile",
    "log",
    "image",
    "layer",
    "spellings",
    "nodes",
    "baseline",
    "requirements",
    "journal",
    "usage",
]
SMALL = ["-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
LOG = """[rank0]: \x1b[31mJIT session error: Symbols not found: [ _cudaSetDevice,\r
 3: f ]\n2026-01-01 10:00:00 m.so: undefined symbol: _Z1fSs\nlibx.so: cannot open shared object file
version `V_1' not found\nCUDA error 35\nReturn code 5\nUnknown function f\n"""


def host_seeds(lab):
    lab.copy(MODULE, "elf/m.o")
    lab.cxx(
        "elf/cxx.o",
        "inline int f(long) { static int n; return n; } thread_local int t; int g() { return f(t); }",
    )
    typed = "struct s { float a[2]; union { int b; } c; };"
    typed += "int g(struct s, ...); int f(struct s x) { return g(x); }"
    for flags in (["-g"], ["-gdwarf-4", "-gz"]):
        lab.compile(f"dwarf/{len(flags)}.o", typed, *flags)
    lab.compile("elf/ptx.o", r'char ptx[] = ".version 8.0\n.target sm_80\n.entry k() { ret; }";')
    provider = lab.versioned("elf/libv.so", V1=["f"], V2=["g"])
    for style in ("gnu", "sysv"):
        lab.needing(
            f"elf/lib{style}.so",
            "f",
            "cuInit",
            flags=[provider, *SMALL, f"-Wl,--hash-style={style},-rpath,$ORIGIN/$LIB"],
        )
    lab.needing("elf/program", "f", entry="_start", flags=[provider, *SMALL])
    for mode in ("rcs", "rcS", "rcsT"):
        lab.archive(
            f"archive/{mode}.a",
            lab.needing("a_long_member_name.o", "g", entry="f"),
            lab.defining("g.o", "g"),
            mode=mode,
        )
    for directory in ("lib", "lib/glibc-hwcaps/x86-64-v2"):
        lab.copy(provider, f"root/{directory}/libv.so")
    lab.write("root/etc/ld.so.conf", "/lib\n")
    for form in ("new", "compat"):
        lab.tool(find_tool("ldconfig"), "-r", "root", "-c", form)
        lab.copy(lab / "root/etc/ld.so.cache", f"ldcache/{form}")
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(lab.write(f"wheel/{method}.whl", ""), "w", method) as wheel:
            wheel.write(lab / "elf/libgnu.so", "p.data/platlib/p/libgnu.so")
            with wheel.open("p/../tool", "w", force_zip64=True) as member:
                member.write(b"\x7fELF")


def windows_seeds(lab):
    source = "__declspec(dllimport) int g(void); int h(void); __attribute__((weak)) int w;"
    source += "int f(void) { return g() + h(); } void __delayLoadHelper2(void) {}"
    (lab / "windows").mkdir()
    lab.tool(
        "clang-19", "--target=x86_64-pc-windows-msvc", "-c", "-xc", "-", "-o", "windows/m.obj", stdin=source
    )
    for name, line in {"g": "g @3 NONAME", "h": "h"}.items():
        lab.write("i.def", f"LIBRARY {name}.dll\nEXPORTS\n{line}")
        lab.tool("llvm-dlltool-19", "-m", "i386:x86-64", "-d", "i.def", "-l", f"{name}.lib")
    flags = ["/dll", "/noentry", "/noimplib", "/export:f", "/export:k=m.k", "/delayload:h.dll"]
    lab.tool("lld-link-19", *flags, "/out:windows/m.dll", "windows/m.obj", "g.lib", "h.lib")


def package_seeds(lab):
    lab.write(
        "packages/metadata",
        "Name: a\nRequires-Dist: a[x] (>=1.0rc1,!=2.*); python_version < '3.9' or extra == 'x'\n",
    )
    lab.write(
        "packages/conda",
        json.dumps({"name": "a", "version": "1", "depends": ["a >=1,<2|3.*"], "files": ["lib/liba.so"]}),
    )
    lab.write(
        "packages/dpkg", "Package: a\nStatus: install ok installed\nVersion: 1:2-3\nDepends: a (>= 1) | b\n\n"
    )
    lab.write("packages/version", "1!2.0rc1.post2.dev3+cu1.2 ~=1.2,!=2.*,<3a1,===x")
    lab.write("packages/requires", "x\nVersion: 1\n[e:os_name=='nt']\nb>1\n# update specs: ['c::a>1']")
    statements = [each.format(package="a", name="_c") for each in IMPORTS] + [
        each.format(name="libd1.so") for each in OPENS
    ]
    statements += ["from .b import start as f; f(); CDLL(f'libd{1!r:>{2}}.so' + x)"]
    for number, style in enumerate(SURE + OPTIONAL):
        lab.write(f"python/{number}", style.replace("@", statements[number % len(statements)]))


def device_seeds(lab):
    for name in ("DIRECT-24", "NOINLINE-24"):
        cubin, ptx = (build_release(lab.directory, name, kind) for kind in ("cubin", "ptx"))
        lab.copy(cubin, f"cubin/{name}")
        lab.copy(ptx, f"ptx/{name}")
    for packing in (None, "lz4", "zstd"):
        lab.copy(
            fatbin(lab / "made.fatbin", {"sm_90a": cubin, "compute_90a": ptx}, packing), f"fatbin/{packing}"
        )
    lab.copy(build_image(lab.directory, "sm_80+newer_80"), "fatbin/newer")


def text_seeds(lab):
    lab.write("log/job.log", LOG)
    lab.write("log/wide.log", LOG.encode("utf-16"))
    lab.write("log/job.log.gz", gzip.compress(LOG.encode()))
    lab.copy(ROOT / "tests/stored/snapshot-2.json", "snapshot/2.json")
    lab.write("record/RECORD", '"a,""b.py",sha256=AAAA,1\r\n../bin/x,md5=1,2\nRECORD,,\n')
    lab.write("record/maps", "7f00-7f01 r-xp 0 8:1 5 /x/libcudart-0123abcd.so.12 (deleted)\n~/a;'/b' \r")
    lab.write("snapshot/s.json", json.dumps(json.loads((ROOT / "tests/stored/snapshot-1.json").read_text())))
    for path in [*(ROOT / "src/core/knowledge/profiles").iterdir(), *(ROOT / "tests/stored").glob("p*.json")]:
        lab.copy(path, f"profile/{path.name}")


def image_seeds(lab):
    library, runtime = lab / "elf/libgnu.so", lab / "elf/libv.so"
    files = {"app/m.so": library, "lib/libv.so": runtime, "usr/local/cuda/compat/libcuda.so.580.1": runtime}
    entries = {name: path.read_bytes() for name, path in files.items()} | {
        "lib64": (tarfile.SYMTYPE, "../lib"),
        "lib64/same.so": (tarfile.LNKTYPE, "lib/libv.so"),
        "app/.wh..wh..opq": b"",
        "lib/.wh.gone": b"",
        "etc/passwd": b"app:x:1:1::/:\n",
        "etc/group": b"g:x:2:app\n",
        ".singularity.d/env/10.sh": b'export A="${A:-"/a"}:$B${C:+\\:}"\n',
    }
    layer = lab.write("layer/plain", tar_of(entries)).read_bytes()
    (lab / "squashfs").mkdir()
    lab.tool("mksquashfs", "root", "squashfs/plain", "-quiet", "-noI", "-noD", "-noF", "-nopad")
    lab.write("layer/gzip", gzip.compress(layer))
    requirement = "cuda>=12.8 brand=tesla,driver>=535,driver<536 arch>8.0"
    lab.write(
        "image/docker.tar", docker_archive([layer], [f"NVIDIA_REQUIRE_CUDA={requirement}", "PATH=/app"])
    )
    for number, text in enumerate(
        [requirement, "NVIDIA H100 80GB HBM3, 9.0;90a-real", "r580", "580.95.05-1"]
    ):
        lab.write(f"spellings/{number}", text)
    lab.write("nodes/0", 'host;name;driver_version;compute_cap\r\na;"Tesla T4";570,26;7,5\n')
    lab.write("nodes/1", "NVIDIA RTX 2000 Ada Generation, 580.95.05\n".encode("utf-16"))
    lab.write(
        "requirements/0", "-r a.txt\n-e .\nx[y] @ https://h/x.whl ; a < '3' \\\n --hash=0 # c\n + x==1\n"
    )
    lab.copy(ROOT / "tests/stored/usage-1.json", "usage/0")
    lab.write("journal/0", "D\n/a\nKernel (k) no\nReturning 209 (X) from cuLaunchKernel\n\0E\nx\0I\n/a\0")
    lab.copy(ROOT / "tests/stored/report-1.json", "baseline/0")


def fuzz(fuzzer, seconds, corpus):
    if not NVCC and corpus.name in ("fatbin", "cubin", "ptx"):
        return True, f"{corpus.name:9} skipped: its seeds need nvcc"

    options = [
        f"-max_total_time={seconds}",
        "-seed=1",
        "-timeout=10",
        "-malloc_limit_mb=2000",
        f"-artifact_prefix={corpus.name}-",
    ]
    environment = os.environ | {
        "SYMCHECK_PARSER": corpus.name,
        "TMPDIR": str(corpus.parent),
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    }
    process = subprocess.run(
        [fuzzer, corpus, *options], env=environment, capture_output=True, text=True, errors="replace"
    )
    if process.returncode:
        return False, f"{corpus.name} failed:\n{process.stderr[-5000:]}"
    return True, f"{corpus.name:9} {re.search('Done .*', process.stderr)[0]}"


def main(fuzzer, seconds, *parsers):
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(os.cpu_count()) as pool:
        lab = Lab(directory)
        for make in (
            host_seeds,
            windows_seeds,
            package_seeds,
            text_seeds,
            image_seeds,
            *([device_seeds] if NVCC else []),
        ):
            make(lab)
        sound = True
        for passed, text in pool.map(lambda name: fuzz(fuzzer, seconds, lab / name), parsers or PARSERS):
            print(text, flush=True)
            sound &= passed
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
