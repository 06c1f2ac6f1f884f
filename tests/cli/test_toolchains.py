"""What a JIT runs or opens by name. The real package gives each verdict."""

import sys

import pytest
from lab import find_tool, site_of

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
    assert not toolkit_errors(lab, "venv", *profile, MY_AS="/absent")
