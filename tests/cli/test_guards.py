"""Jobs with only `symcheck run --` in front. The job without it shows what really happens."""

import json
import sys

import pytest
from lab import PYTHON_PACKAGE, ROOT, SYMCHECK, site_of

DSL = ROOT / "fixtures/dsl"
HOPPER = ["--arch", "sm_90", "--driver", "580.95.05"]
BOTH = pytest.mark.parametrize("version", ["4.5.2", "4.9.0"])


def guarded(lab, python, *arguments, options=(), **variables):
    process = lab.run(SYMCHECK, "run", *options, "--", python, *arguments, **variables)
    assert "steps aside" not in process.stderr, process.stderr
    return process


def dsl_job(lab, real, version, script, *arguments, arch="sm_90a", **more):
    python = real(f"dsl-{version}") / "bin/python"
    return guarded(
        lab, python, DSL / script, *arguments, CUTE_DSL_ARCH=arch, CUTE_DSL_CACHE_DIR=lab / "cache", **more
    )


@BOTH
def test_printf_24_and_its_sound_variant(lab, real, version):
    def compiles(registers, *options, **variables):
        return dsl_job(
            lab, real, version, "release.py", lab.directory, registers, options=options, **variables
        )

    assert "error[call-after-register-release]" in compiles(24, *HOPPER).stderr
    assert "error[call-after-register-release]" in compiles(24, LD_LIBRARY_PATH=lab.driver()).stderr
    assert (
        compiles(32, *HOPPER).returncode
        == 0
        == compiles(24, "--arch", "90", "--driver", "590.48.01").returncode
    )
    rule = {"code": "call-after-register-release", "subject": "*", "reason": "never reached"}
    assert (
        compiles(
            24, *HOPPER, "--accept", lab.write("p.json", json.dumps({"policy": 1, "accept": [rule]}))
        ).returncode
        == 0
    )


@BOTH
def test_another_gpu_is_allowed_for_export_and_refused_at_launch(lab, real, version):
    hopper = {"LD_LIBRARY_PATH": lab.driver()}
    assert dsl_job(lab, real, version, "add_one.py", "out", arch="sm_80", **hopper).returncode == 0
    assert (
        "error[no-kernel-image]"
        in dsl_job(lab, real, version, "add_one.py", arch="sm_80", options=HOPPER).stderr
    )
    for route in ([], ["tvm-ffi"]):
        assert (
            "error[no-kernel-image]"
            in dsl_job(lab, real, version, "launch.py", 0, *route, arch="sm_80", **hopper).stderr
        )


@BOTH
def test_a_plain_call_meets_the_driver_guard(lab, real, version):
    stub = lab.driver()
    assert (
        "error[driver-is-stub]"
        in dsl_job(lab, real, version, "launch.py", 0, LD_LIBRARY_PATH=stub, FAKE_INIT=34).stderr
    )


def test_old_driver_on_a_machine_without_one(lab, real):
    script = "import cutlass; cutlass.cuda.initialize_cuda_context()"
    process = guarded(lab, real("dsl-4.3.0") / "bin/python", "-c", script, options=["--driver", "560.35.03"])
    assert "error[driver-too-old]" in process.stderr


def test_the_exception_is_the_dsls_own_too_and_survives_pickling(lab, real):
    script = """if 1:
        import pickle, add_one, symcheck
        from cutlass.base_dsl.common import DSLRuntimeError
        try:
            add_one.compile_add_one()
        except DSLRuntimeError as error:
            copy = pickle.loads(pickle.dumps(error))
            print(isinstance(copy, symcheck.Error), isinstance(copy, DSLRuntimeError), copy.findings[0].code)
        """
    variables = {"PYTHONPATH": DSL, "CUTE_DSL_ARCH": "sm_80", "CUTE_DSL_CACHE_DIR": lab / "cache"}
    process = guarded(lab, real("dsl-4.9.0") / "bin/python", "-c", script, options=HOPPER, **variables)
    assert process.stdout == "True True no-kernel-image\n", process.stderr


CUTILE = """
import cuda.tile as ct
from cuda.tile.compilation import CallingConvention, KernelSignature, export_kernel

@ct.kernel
def empty():
    pass

signature = KernelSignature([], CallingConvention.cutile_python_v1())
export_kernel(empty, [signature], "k.cubin", gpu_code="sm_100", output_format="cubin")
print("compiled")
"""


def test_mixed_toolkit(lab, real):
    # cuTile alone, without the compiler that pip has put beside it.
    for part in site_of(real("cutile")).iterdir():
        if not part.name.startswith("nvidia"):
            lab.link(f"site/{part.name}", part)
    lab.copy(real("tileiras-13.1") / "bin/tileiras", "lone/bin/tileiras").chmod(0o755)
    lab.env |= {
        "PATH": f"{lab / 'lone/bin'}:/usr/bin:/bin",
        "PYTHONPATH": str(lab / "site"),
        "HOME": str(lab.directory),
    }
    script, python = lab.write("job.py", CUTILE), (real("cutile") / "bin/python").resolve()
    assert "Return code 5" in lab.run(python, "-S", script).stderr
    lab.tool(python, "-m", "venv", "--without-pip", "venv")
    said = guarded(lab, lab / "venv/bin/python", script, options=["--arch", "sm_100"]).stderr
    assert "error[toolkit-incomplete]" in said and "libnvvm" in said.rpartition("error[")[2]
    assert guarded(lab, real("cutile") / "bin/python", script, PYTHONPATH="").stdout == "compiled\n"


NUMBA = """
import numpy
from numba import njit, types
missing = types.ExternalFunction("my_missing", types.int32(types.int32))
print(njit(lambda n: numpy.arange(n).sum())(4), flush=True)
try:
    njit(lambda x: missing(x))(1)
except RuntimeError as error:
    print(error.symbols)

@njit
def even(n):
    if n == 0:
        return True
    return odd(n - 1)

@njit
def odd(n):
    if n == 0:
        return False
    return even(n - 1)

print(odd(3))
"""


def test_numba_names_the_function_and_goes_on(lab, real):
    python = real("numba") / "bin/python"
    assert lab.run(python, "-c", NUMBA).returncode < 0
    assert guarded(lab, python, "-c", NUMBA).stdout == "6\n['my_missing']\nTrue\n"


LLVMLITE = """
import ctypes, sys, llvmlite.binding as llvm
IR = "declare i32 @F() declare i32 @unused() define i32 @entry() { %r = call i32 @F() ret i32 %r }"
IR = IR.replace("F", sys.argv[2])
llvm.initialize_native_target(), llvm.initialize_native_asmprinter()
if sys.argv[1] == "mcjit":
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(IR), machine)
    address = engine.get_function_address("entry")
else:
    jit = llvm.create_lljit_compiler()
    builder = llvm.JITLibraryBuilder().add_ir(IR).add_current_process().export_symbol("entry")
    library = builder.link(jit, "library")
    address = library["entry"]
print(ctypes.CFUNCTYPE(ctypes.c_int)(address)() > 0)
"""


@pytest.mark.parametrize("engine", ["mcjit", "orc"])
def test_llvmlite(lab, real, engine):
    python = real("numba") / "bin/python"
    assert lab.run(python, "-c", LLVMLITE, engine, "nosuch").returncode != 0
    assert "error[unresolved-symbol]" in guarded(lab, python, "-c", LLVMLITE, engine, "nosuch").stderr
    assert guarded(lab, python, "-c", LLVMLITE, engine, "getpid").stdout == "True\n"


@pytest.mark.parametrize(
    ("name", "load"),
    [("m.so", "tvm_ffi.load_module"), ("m.o", "tvm_ffi_orcjit.ExecutionSession().load_module")],
)
def test_tvm_ffi(lab, real, name, load):
    python, script = real("numba") / "bin/python", f"import tvm_ffi, tvm_ffi_orcjit; {load}('./{name}').run()"
    source = "int CALLEE(void); int __tvm_ffi_run(void) { return CALLEE() < 0; }"
    lab.compile(name, source.replace("CALLEE", "nosuch"))
    assert lab.run(python, "-c", script).returncode != 0
    assert "error[unresolved-symbol]" in guarded(lab, python, "-c", script).stderr
    lab.compile(name, source.replace("CALLEE", "getpid"))
    assert guarded(lab, python, "-c", script).returncode == 0


@pytest.mark.parametrize(
    "statement",
    [
        "import m",
        "import ctypes; ctypes.CDLL('./m.so')",
        "import threading as t; t.Thread(target=__import__, args=['m']).start()",
    ],
)
def test_an_uncaught_failure_of_the_loader_is_explained(lab, venv, statement):
    good = lab.defining("good/libdep.so", "old", "new")
    lab.defining("bad/libdep.so", "old")
    lab.write("m.so", venv.extension("m", "new", libraries=[good], runpath="$ORIGIN/good"))
    plain = lab.run(venv.python, "-c", statement, LD_LIBRARY_PATH=lab / "bad")
    ours = guarded(lab, venv.python, "-c", statement, LD_LIBRARY_PATH=lab / "bad")
    assert ours.returncode == plain.returncode and ours.stderr.startswith(plain.stderr)
    assert all(str(lab / name) in ours.stderr for name in ("bad/libdep.so", "good/libdep.so"))
    caught = guarded(
        lab, venv.python, "-c", "try: import m\nexcept ImportError: pass", LD_LIBRARY_PATH=lab / "bad"
    )
    assert (caught.returncode, caught.stderr) == (0, "")


def test_install_imports_nothing_and_reaches_subprocesses(lab):
    worker = """import os, sys
print('symcheck' in sys.modules, 'ctypes' in sys.modules, os.environ['SYMCHECK_ARCH'])"""
    script = f"""import subprocess, sys, symcheck
symcheck.install(arch='H100')
subprocess.run([sys.executable, '-c', {worker!r}])"""
    assert lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE) == "True False H100\n"


def test_a_wrong_option_ends_the_job_before_it_starts(lab):
    for options in (["--arch", "sm_x"], ["--driver", "new"], ["--accept", "absent.json"], ["--strict"]):
        assert lab.run(SYMCHECK, "run", *options, "--", "touch", "ran").returncode == 2
    assert not (lab / "ran").exists()


def test_python_dash_m_runs_the_command(lab):
    assert lab.tool(sys.executable, "-m", "symcheck", "-V", PYTHONPATH=PYTHON_PACKAGE) == lab.tool(
        SYMCHECK, "-V"
    )


@BOTH
@pytest.mark.parametrize(
    ("kind", "gpu", "words"),
    [
        ("block", "H100", ["2048 threads", "1024"]),
        ("shared", "H100", ["245760", "232448"]),
        ("fine", "L4", ["122880", "101376"]),
        ("fine", "H100", []),
    ],
)
def test_a_launch_beyond_the_limits_of_a_gpu(lab, real, version, kind, gpu, words):
    arch = "sm_89" if gpu == "L4" else "sm_90a"
    job = dsl_job(
        lab,
        real,
        version,
        "limits.py",
        kind,
        "compile",
        arch=arch,
        options=["--arch", gpu, "--driver", "580"],
    )
    assert bool(job.returncode) == bool(words) == ("error[launch-rejected]" in job.stderr), job.stderr
    assert all(word in job.stderr for word in words)


@pytest.mark.parametrize(
    ("bound", "is_refused"),
    [
        (".reqntid 32, 32", False),
        (".reqntid 64, 32", True),
        (".reqnctapercluster 8, 4", True),
        (".reqnctapercluster 2", False),
    ],
)
def test_bounds_in_ptx_and_in_its_cubin(lab, tool, bound, is_refused):
    lab.write("k.ptx", f".version 8.0\n.target sm_90\n.address_size 64\n.entry k()\n{bound}\n{{ ret; }}\n")
    lab.tool(tool("nvcc"), "-cubin", "-arch=sm_90", "k.ptx", "-o", "k.cubin")
    for name in ("k.ptx", "k.cubin"):
        assert lab.ask(name, "--arch", "H100").codes() == ({"launch-rejected"} if is_refused else set())


def test_a_dsl_in_a_directory_of_any_name(lab, real):
    """As `pip install --target` leaves it."""
    (lab / "vendor").mkdir()
    for entry in site_of(real("dsl-4.5.2")).iterdir():
        (lab / "vendor" / entry.name).symlink_to(entry)
    path = f"{lab / 'vendor'}:{lab / 'vendor/nvidia_cutlass_dsl/python_packages'}"
    job = guarded(lab, sys.executable, DSL / "limits.py", "fine", PYTHONPATH=path)
    assert job.returncode == 1 and "symcheck: error[driver-missing]" in job.stderr
