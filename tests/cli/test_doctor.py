import json
import subprocess
import sys

import pytest
from lab import MODULE, RUNTIME, SITE, system_library

DOCTOR = ("doctor", "--no-probe", "--prefix", "venv")


def test_a_sound_environment_is_described(lab):
    lab.install_dsl("4.9.0", ["cu12/lib", "cu13/lib"])
    own = lab.defining(f"venv/{SITE}/nvidia/cu13/lib/libnvJitLink.so.99", "f")
    other = lab.defining("toolkit/libnvJitLink.so.99", "f")
    answer = lab.ask(*DOCTOR)
    stack = answer.data["stack"]
    assert answer.findings == [] and (stack["flavour"], stack["flavours"]) == ("cu13", ["cu12", "cu13"])
    assert (
        stack["packages"] == {"nvidia-cutlass-dsl": "4.9.0"}
        and "highest" in stack["runtime"]["the CuTe DSL runtime"]["why"]
    )
    shadowing = lab.ask(*DOCTOR, LD_LIBRARY_PATH=other.parent)
    assert shadowing.data["stack"]["libraries"][own.name] == f"{other}, from LD_LIBRARY_PATH; shadows {own}"
    assert shadowing.codes("warning") == {"shadowed-symbol"}


def test_each_kind_of_environment_is_found(lab):
    lab.install_dsl(prefix="image/opt/venv")
    lab.write("image/opt/venv/pyvenv.cfg", "home = /usr/bin\n")
    lab.write("image/opt/venv/bin/python3", "")
    prefix = lab / "image/opt/venv"
    ways = [
        ([], {"VIRTUAL_ENV": prefix}), ([], {"CONDA_PREFIX": prefix}), ([], {"PATH": prefix / "bin"}),
        ([], {"PYTHONPATH": prefix / SITE}), (["--prefix", prefix / SITE], {}), (["--sysroot", "image"], {}),
        (["--sysroot", "image", "--prefix", "/opt/venv"], {}),
    ]  # fmt: skip
    for options, variables in ways:
        assert lab.ask("doctor", "--no-probe", *options, **variables).data["stack"]["compiler"] == {
            "CuTe DSL": "4.5.2"
        }


def test_a_variable_that_hides_the_runtime(lab):
    runtime = lab.install_dsl()
    answer = lab.ask(*DOCTOR, CUTE_DSL_LIBS=system_library("libz.so.1"))
    assert answer.finding("library-not-found")["fix"] == f"export CUTE_DSL_LIBS={runtime}"


def test_packages_of_one_release_at_different_versions(lab):
    lab.install_dsl("4.9.0")
    lab.install("nvidia-cutlass-dsl-libs-base", "4.8.0")
    finding = lab.ask(*DOCTOR).finding("package-mismatch")
    assert "libs-base 4.8.0" in finding["message"] and "nvidia-cutlass-dsl-libs-base==4.9.0" in finding["fix"]


def test_files_that_are_missing_or_differ(lab):
    lab.install_dsl()
    site = lab.install(
        "nvidia-cutlass-dsl-libs-base", "4.5.2", {"a,b.py": "1", "gone.py": "2", "same size.py": "3"}
    )
    assert lab.ask(*DOCTOR).findings == []
    (site / "gone.py").unlink()
    (site / "same size.py").write_text("4")
    assert lab.ask(*DOCTOR).finding("package-damaged")["details"] == [
        "  gone.py is missing",
        "  same size.py differs",
    ]


def test_two_wheels_that_write_the_same_paths(lab):
    lab.install_dsl()
    lab.install("nvidia-cutlass-dsl-libs-base", "4.5.2", {"a.py": "base", "b.py": "base", "c.py": "same"})
    site = lab.install(
        "nvidia-cutlass-dsl-libs-cu13", "4.5.2", {"a.py": "cu13", "b.py": "cu13", "c.py": "same"}
    )
    answer = lab.ask(*DOCTOR)
    assert answer.status == 0 and "libs-cu13 won throughout" in answer.said("package-damaged")
    (site / "a.py").write_text("base")
    answer = lab.ask(*DOCTOR)
    assert answer.status == 1
    assert answer.finding("package-damaged")["details"] == [
        "  a.py is from nvidia-cutlass-dsl-libs-base",
        "  b.py is from nvidia-cutlass-dsl-libs-cu13",
    ]


def test_cuda_python_13_on_an_older_driver(lab):
    lab.install("cuda-python", "13.0.1")
    lab.install("cuda-bindings", "13.0.1")
    answer = lab.ask(*DOCTOR, "--driver", "575.57.08")
    assert len(answer.findings) == 1 and "symcheck fix" in answer.finding("driver-too-old")["fix"]
    assert lab.ask(*DOCTOR, "--driver", "580.95.05").findings == []


def test_a_known_issue_applies_to_its_combination_alone(lab):
    lab.install_dsl("4.8.0", ["cu12/lib", "cu13/lib"])
    said = lab.ask(*DOCTOR, "--driver", "12.9", "--arch", "120").said("known-issue")
    assert "not established" in said and "issues/3673" in said
    assert lab.ask(*DOCTOR, "--driver", "13.0", "--arch", "120").findings == []
    answer = lab.ask(*DOCTOR, "--driver", "12.9", "--arch", "121")
    assert answer.codes() | answer.codes("warning") == set()


def test_cutile_without_its_compiler_or_with_uneven_packages(lab):
    lab.install("cuda-tile", "1.9.0")
    lab.install("nvidia-cuda-tileiras", "13.2.51")
    assert "nvidia-nvvm is not installed" in lab.ask(*DOCTOR).said("toolkit-incomplete")
    lab.install("nvidia-nvvm", "13.2.51")
    lab.install("nvidia-cuda-nvcc", "13.1.80")
    assert "nvidia-cuda-nvcc==13.2.*" in lab.ask(*DOCTOR).finding("toolkit-mismatch")["fix"]


def test_a_driver_without_its_tile_compiler(lab):
    lab.install("cuda-tile", "1.9.0")
    driver = lab.driver(version="590.48.01", jit_version="590.48.01")
    answer = lab.ask("doctor", "--prefix", "venv", LD_LIBRARY_PATH=driver, FAKE_CUDA=13010)
    assert "libnvidia-tileiras.so.590.48.01" in answer.finding("driver-missing")["fix"]


EMPTY_TILE_MODULE = """
import sys, cuda.tile._bytecode as code
data = bytearray()
with code.write_bytecode(num_functions=0, buf=data, version=code.BytecodeVersion.V_13_1):
    pass
open("empty.bc", "wb").write(data)
"""


@pytest.mark.parametrize("where", ["beside", "CUDA_HOME", "PATH"])
@pytest.mark.parametrize(
    ("nvvm", "ptxas"),
    [(None, None), ("13.1", None), ("13.1", "13.0"), ("13.1", "13.1"), ("13.0", "13.0"), ("13.0", "13.1")],
)
def test_toolkit_verdicts_agree_with_the_real_tileiras(lab, real, nvvm, ptxas, where):
    lab.tool(real("cutile") / "bin/python", "-c", EMPTY_TILE_MODULE)
    tileiras = lab.copy(real("tileiras-13.1") / "bin/tileiras", "kit/bin/tileiras")
    tileiras.chmod(0o755)
    root = lab / ("kit" if where == "beside" else "other")
    if nvvm:
        lab.link(root / "nvvm", real(f"toolkit-{nvvm}") / "nvvm")
    if ptxas:
        lab.link(root / "bin/ptxas", real(f"toolkit-{ptxas}") / "bin/ptxas")
    lab.env["PATH"] = f"{tileiras.parent}:{root / 'bin'}" if where == "PATH" else str(tileiras.parent)
    lab.env |= {"CUDA_HOME": str(root)} if where == "CUDA_HOME" else {}
    compiles = lab.run(tileiras, "empty.bc", "-o", "out.cubin", "--gpu-name", "sm_100").returncode == 0
    lab.install("cuda-tile", "1.9.0")
    answer = lab.ask(*DOCTOR)
    tileiras.unlink()
    assert (answer.status == 0) == compiles, answer
    assert answer.codes() <= {"toolkit-incomplete", "toolkit-mismatch"}


def test_what_a_process_has_mapped(lab):
    first, second = (
        lab.defining(f"{name}/libcudart.so.{number}", "f") for name, number in (("a", 12), ("b", 13))
    )
    script = (
        "import ctypes, sys; held = [ctypes.CDLL(path) for path in sys.argv[1:]]; print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, first, second, RUNTIME], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        second.unlink()
        answer = lab.ask("doctor", "--pid", process.pid)
        process.communicate(b"\n")
    assert {row["path"] for row in answer.data["mapped"]} == {str(first), str(second), str(RUNTIME)}
    assert answer.finding("library-deleted")["subject"] == str(second)
    assert answer.finding("library-loaded-twice")["subject"] == "libcudart"


PROFILE = {
    "profile": 1, "name": "mine", "title": "My JIT", "variable": "MYJIT_RUNTIME_LIBS",
    "libraries": [{"name": "my runtime", "symbols": ["myrt_*"], "files": ["myjit/libmyrt.so"]}],
}  # fmt: skip


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_gives_another_jit_the_same_causes_and_fixes(lab, encoding):
    lab.write("mine.json", json.dumps(PROFILE, indent=1).replace("\n", "\r\n").encode(encoding))
    runtime = lab.defining(f"venv/{SITE}/myjit/libmyrt.so", "myrt_launch")
    check = (lab.needing("kernels/m.o", "myrt_launch"), "--profile", "mine.json", "--prefix", "venv")
    assert lab.ask(*check).providers == {"myrt_launch": str(runtime)}
    answer = lab.ask(*check, MYJIT_RUNTIME_LIBS=RUNTIME, MYJIT_RUNTIME_LIB="x")
    assert answer.finding("unresolved-symbol")["fix"] == f"export MYJIT_RUNTIME_LIBS={runtime}"
    assert answer.codes("warning") == {"variable-mistyped"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"profile": 2}, "newer symcheck"),
        ({"varaible": "X"}, "varaible"),
        ({"variable": "A B"}, "A B"),
        ({"libraries": [{}]}, "missing"),
    ],
)
def test_a_wrong_profile_says_what_is_wrong(lab, change, words):
    answer = lab.ask(MODULE, "--profile", lab.write("mine.json", json.dumps(PROFILE | change)))
    assert answer.status == 2 and words in answer.said("bad-input")


def test_mlirs_runner_libraries_are_known(lab):
    library = lab.defining(f"venv/{SITE}/mlir/_mlir_libs/libmlir_c_runner_utils.so", "memrefCopy")
    finding = lab.ask(lab.needing("kernels/m.o", "memrefCopy"), "--prefix", "venv").finding(
        "unresolved-symbol"
    )
    assert "MLIR's C runner library" in finding["cause"] and str(library) in finding["fix"]
