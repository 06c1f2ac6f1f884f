"""What a JIT runs or opens by name. The real package gives each verdict."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from lab import ROOT, SYMCHECK, find_tool, site_of

START = "from triton.backends.nvidia.driver import CudaUtils; CudaUtils()"
COMPILE = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def one(p):
    tl.store(p, 1.0)

triton.compile(triton.compiler.ASTSource(one, {"p": "*fp32"}), target=GPUTarget("cuda", 121, 32))
"""


@pytest.fixture
def triton(lab, real):
    """Triton 3.5.0, with a libcuda that has every function which its launcher links with."""
    source = next(site_of(real("triton")).glob("triton/backends/nvidia/driver.c"))
    include = [
        "-I",
        source.with_name("include"),
        "-I",
        lab.tool(sys.executable, "-c", "import sysconfig; print(sysconfig.get_path('include'))").strip(),
    ]
    lab.tool("cc", "-c", "-fPIC", *include, source, "-o", "driver.o")
    names = [name for name in lab.tool("nm", "-uj", "driver.o").split() if name.startswith("cu")]
    lab.defining("driver/libcuda.so.1", *names)
    lab.link("driver/libcuda.so", "libcuda.so.1")
    lab.env |= {name: str(lab / "driver") for name in ("TRITON_LIBCUDA_PATH", "LD_LIBRARY_PATH")}
    lab.env["TRITON_CACHE_DIR"] = str(lab / "cache")
    return real("triton")


def toolkit_errors(lab, environment, *options, **variables):
    answer = lab.ask("doctor", environment, "--driver", "580.95.05", *options, **variables)
    return [error["subject"] for error in answer.errors if error["code"].startswith("toolkit-")]


@pytest.mark.parametrize(
    ("variables", "missing"),
    [
        ({}, []),
        ({"PATH": "/nonexistent"}, ["C compiler"]),
        ({"CC": "absent-cc"}, ["C compiler"]),
        ({"CC": "gcc"}, []),
    ],
)
def test_tritons_compiler(lab, triton, variables, missing):
    assert bool(lab.run(triton / "bin/python", "-c", START, **variables).returncode) == bool(missing)
    assert toolkit_errors(lab, triton, **variables) == missing


def test_triton_without_a_libcuda_to_link_with(lab, triton):
    (lab / "driver/libcuda.so").unlink()
    fails = lab.run(triton / "bin/python", "-c", START).returncode != 0
    assert toolkit_errors(lab, triton) == ["libcuda.so"] * fails


def test_tritons_ptxas_against_the_gpu(lab, triton):
    script = lab.write("job.py", COMPILE)
    assert "gpu-name" in "".join(
        getattr(lab.run(triton / "bin/python", script), name) for name in ("stdout", "stderr")
    )
    assert toolkit_errors(lab, triton, "--arch", "121") == ["ptxas"] and not toolkit_errors(
        lab, triton, "--arch", "90"
    )
    newer = {"TRITON_PTXAS_PATH": find_tool("ptxas") or pytest.skip("nvcc is not installed")}
    assert lab.run(triton / "bin/python", script, **newer).returncode == 0
    assert not toolkit_errors(lab, triton, "--arch", "121", **newer)


def test_a_users_profile_describes_a_toolchain(lab):
    part = '{"name": "assembler", "package": "myjit", "variables": ["MY_AS"], "places": ["{site}/myjit/as"]}'
    profile = ["--profile", lab.write("p.json", f'{{"profile": 1, "name": "mine", "toolchain": [{part}]}}')]
    site = lab.install("myjit", "1", {"myjit/__init__.py": ""})
    assert toolkit_errors(lab, "venv", *profile) == ["assembler"]
    lab.write(site / "myjit/as", "")
    assert not toolkit_errors(lab, "venv", *profile) and toolkit_errors(
        lab, "venv", *profile, MY_AS="/absent"
    )
    lab.install("app", "1")
    lab.write(site / "app-1.dist-info/METADATA", "Requires-Dist: myjit\n")
    # In a dependency it is an error only for a GPU or a driver, since the root has no other GPU code.
    assert lab.ask("scan", "venv", *profile, MY_AS="/absent").codes("warning") == {"toolkit-incomplete"}
    assert toolkit_errors(lab, "venv", *profile, MY_AS="/absent") == ["assembler"]


NVRTC = """
#include <dlfcn.h>
int nvrtcCompileProgram(void) { return dlopen("libnvrtc-builtins.so.13.0", RTLD_NOW) == 0; }
"""
CALL = "import ctypes, sys; sys.exit(getattr(ctypes.CDLL(sys.argv[1]), sys.argv[2])())"


@pytest.mark.parametrize("name", ["libnvrtc.so.13", "libnvrtc-1a2b3c4d.so.13"])
def test_a_library_that_is_opened_by_name_lies_where_the_loader_does_not_look(lab, name):
    nvrtc = lab.compile(f"lib/{name}", NVRTC.replace("13.0", "13.99"))
    lab.defining("lib/libnvrtc-builtins.so.13.99", "header")
    call = [sys.executable, "-c", CALL, nvrtc, "nvrtcCompileProgram"]
    assert lab.run(*call).returncode == 1
    assert lab.ask("scan", "lib").cause("opened-library-not-found")
    finding = lab.ask(nvrtc).cause("opened-library-not-found")
    assert finding["severity"] == "error" and finding["other_copy"].endswith("builtins.so.13.99")
    assert lab.run("bash", "-c", f'{finding["fix"]}; "$@"', "bash", *call).returncode == 0
    assert lab.passes_after(finding["fix"], nvrtc, "--strict")


def with_dlopen_note(priority):
    entries = json.dumps([{"soname": ["libplug.so.2", "libplug.so.1"], "priority": priority}])
    return f""".section .note.dlopen, "a", @note
        .balign 4
        .long 4, 2f - 1f, 0x407c0c0a
        .asciz "FDO"
        1: .asciz {json.dumps(entries)}
        2: .balign 4
        .section .note.GNU-stack, "", @progbits"""


@pytest.mark.parametrize(
    ("priority", "severity"), [("required", "error"), ("recommended", "warning"), ("suggested", "note")]
)
def test_a_dlopen_note_lists_what_is_opened(lab, priority, severity):
    library = lab.compile("libuser.so", with_dlopen_note(priority), language="assembler")
    assert lab.ask(library).cause("opened-library-not-found")["severity"] == severity
    lab.defining("plugins/libplug.so.1", "f")
    assert not lab.ask(library, LD_LIBRARY_PATH=lab / "plugins").findings


def test_an_extension_that_calls_the_driver_without_a_link_to_it(lab, venv):
    driver = lab.driver()
    for name, libraries in {"loose": [], "linked": [driver / "libcuda.so.1"]}.items():
        extension = venv.extension(name, "cuInit", libraries=libraries)
        venv.install(venv.wheel(name, "1", {f"{name}.so": extension}))
    assert "cuInit" in venv.import_error("loose", LD_LIBRARY_PATH=driver)
    assert not venv.import_error("linked", LD_LIBRARY_PATH=driver)
    finding = venv.scan("--driver", "580.95.05").cause("libcuda-not-linked")
    assert finding["severity"] == "warning" and [Path(path).name for path in finding["files"]] == ["loose.so"]


def test_an_nvjitlink_older_than_nvrtc(lab):
    def install(version):
        library = lab.defining("libnvJitLink.so.12", "f").read_bytes()
        shutil.rmtree(lab / "venv", ignore_errors=True)
        lab.install("nvidia-cuda-nvrtc-cu12", "12.8.93", {"nvidia/cuda_nvrtc/lib/libnvrtc.so.12": library})
        lab.install("nvidia-nvjitlink-cu12", version, {"nvidia/nvjitlink/lib/libnvJitLink.so.12": library})
        return lab.ask("doctor", "venv", "--no-probe")

    finding = install("12.4.127").cause("toolchain-releases-differ")
    assert "12.4.127" in finding["message"] and "nvidia-nvjitlink-cu12>=12.8" in finding["fix"]
    assert "toolkit-mismatch" not in install("12.9.86").codes("warning")


def test_the_doctor_writes_a_bug_report(lab):
    runtime = lab.install_dsl()
    text = lab.tool(SYMCHECK, "doctor", "venv", "--driver", "r580", "--arch", "H100", "--format", "markdown")
    glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    assert f"glibc: {glibc}\n" in text and "nvidia-cutlass-dsl: 4.5.2\n" in text
    assert str(runtime).partition("site-packages/")[2] in text and "sm_90" in text


def test_the_profile_that_the_manual_shows(lab):
    manual = (ROOT / "docs/profiles.md").read_text()
    lab.write("mine.json", re.findall(r"```json\n(.*?)```", manual, re.S)[1])
    lab.install("myjit", "1.0", {"myjit/__init__.py": ""})
    arguments = ["doctor", "venv", "--profile", "mine.json", "--arch", "90", "--driver", "580"]
    assert "CUDA_HOME" in lab.ask(*arguments, PATH="/absent").finding("toolkit-incomplete")["fix"]
    lab.write("cuda/bin/nvcc", "Cuda compilation tools, release 12.8, V12.8.93").chmod(0o755)
    for version, codes in {12080: set(), 12040: {"toolkit-mismatch"}}.items():
        lab.write("cuda/include/cuda_runtime_api.h", f"#define CUDART_VERSION  {version}\n")
        assert lab.ask(*arguments, CUDA_HOME=lab / "cuda").codes() == codes


def test_a_row_that_is_like_an_earlier_one(lab):
    lab.install("myjit", "1")
    first = {"name": "cc", "package": "myjit", "places": ["/absent/cc"], "why": "it compiles with it"}
    for like, status in {"cc": 1, "c": 2}.items():
        rows = [first, {"name": "ld", "like": like, "places": ["/absent/ld"]}]
        lab.write("mine.json", json.dumps({"profile": 1, "name": "mine", "toolchain": rows}))
        answer = lab.ask("scan", "venv", "--profile", "mine.json")
        assert answer.status == status
        assert status == 2 or [error["cause"] for error in answer.errors] == [first["why"]] * 2
