"""Real CuTe DSL releases: their modules, their runtimes, and the guard inside them."""

import pytest
from lab import ROOT, SYMCHECK, TWELVE, site_of, system_library

LIBZ = system_library("libz.so.1")
SCRIPT = ROOT / "fixtures/dsl/add_one.py"
BOTH = pytest.mark.parametrize("version", ["4.5.2", "4.9.0"])
HOPPER = ("--arch", "sm_90", "--driver", "580.95.05")


def runtime_of(environment, flavour=""):
    return sorted(
        site_of(environment).glob(f"nvidia_cutlass_dsl/{flavour or '**'}/lib/libcute_dsl_runtime.so")
    )[-1]


def guarded(lab, environment, *arguments, **variables):
    variables = {
        "CUTE_DSL_ARCH": "sm_90a",
        "CUTE_DSL_CACHE_DIR": lab / "cache",
        "PYTHONPATH": SCRIPT.parent,
    } | variables
    return lab.run(SYMCHECK, "run", "--", environment / "bin/python", *arguments, **variables)


def assert_named_error(process):
    assert process.stderr.count("symcheck.UnresolvedSymbolsError: error[unresolved-symbol]") == 1, (
        process.stderr
    )
    assert "_cudaLaunchKernelEx" in process.stderr and "libz.so" in process.stderr
    assert not any(
        text in process.stderr for text in ("Unknown function", "JIT session error", "steps aside")
    )


@BOTH
@pytest.mark.parametrize("name", ["add_one.o", "add_one_c.o"])
def test_an_export_passes_with_its_own_runtime(lab, real, export, version, name):
    environment, module = real(f"dsl-{version}"), export(version) / name
    for variables in ({"VIRTUAL_ENV": environment}, {"CUTE_DSL_LIBS": runtime_of(environment)}):
        answer = lab.ask(module, *HOPPER, **variables)
        assert (answer.findings, answer.data["modules"][0]["link"]) == ([], "linked")
        assert answer.data["modules"][0]["images"] == [{"kind": "cubin", "arch": "sm_90a", "fatbin": 0}]


def test_bad_libs(lab, real, export):
    check = (export("4.5.2") / "add_one.o", "--prefix", real("dsl-4.5.2"))
    answer = lab.ask(*check, CUTE_DSL_LIBS=LIBZ)
    assert answer.unresolved == TWELVE
    assert lab.passes_after(answer.findings[0]["fix"], *check, CUTE_DSL_LIBS=LIBZ)


def test_a_newer_module_on_an_older_runtime(lab, real, export):
    answer = lab.ask(export("4.9.0") / "add_one.o", CUTE_DSL_LIBS=runtime_of(real("dsl-4.5.2")))
    assert answer.unresolved == ["CuteDSLRT_TVMFFISetRaisedCudaError"] and "releases differ" in answer.said(
        "unresolved-symbol"
    )


def test_the_wheels_own_stub(lab, real, export):
    stub = next(site_of(real("dsl-4.9.0")).glob("nvidia_cutlass_dsl/cu13/lib/stubs/*linux*/*.so"))
    assert "library-is-stub" in lab.ask(export("4.9.0") / "add_one_c.o", CUTE_DSL_LIBS=stub).codes()


@pytest.mark.parametrize(
    "form", ["", "{}", "{}:", "{}:/gone.so", " {}", '"{}"', "{}\r", "{0};{0}", "{1}", "~/x.so"]
)
@BOTH
def test_the_verdict_on_the_variable_is_the_dsls(lab, real, export, version, form):
    environment = real(f"dsl-{version}")
    text = form.format(runtime_of(environment), runtime_of(environment).parent)
    works = (
        lab.run(environment / "bin/python", SCRIPT, CUTE_DSL_ARCH="sm_90a", CUTE_DSL_LIBS=text).returncode
        == 0
    )
    assert (
        lab.ask(export(version) / "add_one.o", "--prefix", environment, CUTE_DSL_LIBS=text).status == 0
    ) == works


def test_driver_floors(lab, real, export):
    module = export("4.9.0") / "add_one_c.o"
    cu13 = runtime_of(real("dsl-4.9.0"), "cu13")
    assert lab.ask(module, "--driver", "560.35.03", "--prefix", real("dsl-4.9.0")).cause(
        "built-for-newer-cuda"
    )
    module = export("4.5.2") / "add_one_c.o"
    assert (
        "/cu12/"
        in lab.ask(module, "--driver", "560.35.03", CUTE_DSL_LIBS=cu13).finding("driver-too-old")["fix"]
    )
    assert lab.ask(module, "--driver", "560.35.03", "--prefix", real("dsl-4.9.0")).status == 0
    old = site_of(real("dsl-4.3.0")) / "nvidia_cutlass_dsl/lib/libcuda_dialect_runtime.so"
    assert "driver-too-old" in lab.ask(module, "--driver", "560.35.03", CUTE_DSL_LIBS=old).codes()
    assert (
        "driver-too-old" in lab.ask("doctor", "--prefix", real("dsl-4.3.0"), "--driver", "560.35.03").codes()
    )


@pytest.mark.parametrize("arch", ["sm_80", "sm_100a"])
def test_an_export_for_another_gpu(lab, real, export, arch):
    module = export("4.9.0", "add_one", arch) / "add_one_c.o"
    assert lab.ask(module, *HOPPER, "--prefix", real("dsl-4.9.0")).codes() == {"no-kernel-image"}


@BOTH
@pytest.mark.parametrize(("registers", "codes"), [("24", {"call-after-register-release"}), ("32", set())])
def test_printf_after_a_release(lab, real, export, version, registers, codes):
    module = export(version, "release", "sm_90a", registers) / "release.o"
    assert lab.ask(module, *HOPPER, "--prefix", real(f"dsl-{version}")).codes() == codes


@pytest.mark.parametrize("name", ["dsl-4.5.2", "dsl-4.9.0", "cutile"])
def test_doctor_passes_a_sound_install(lab, real, name):
    answer = lab.ask("doctor", "--no-probe", "--strict", "--prefix", real(name))
    assert answer.status == 0 and answer.data["stack"]["compiler"], answer


@pytest.mark.parametrize("version", ["4.4.2", "4.5.2", "4.7.1", "4.8.0", "4.9.0"])
def test_the_guard_names_the_symbols_and_its_fix_works(lab, real, version):
    process = guarded(lab, real(f"dsl-{version}"), SCRIPT, CUTE_DSL_LIBS=LIBZ)
    assert_named_error(process)
    fixed = process.stderr.partition("export CUTE_DSL_LIBS=")[2].split()[0]
    after = guarded(lab, real(f"dsl-{version}"), SCRIPT, CUTE_DSL_LIBS=fixed)
    # 4.4.2 goes on to ask for a driver.
    assert "unresolved-symbol" not in after.stderr and "steps aside" not in after.stderr, after.stderr
    assert after.stdout == "compiled\n" or version == "4.4.2"


def test_the_guard_leaves_alone_a_release_that_adds_its_runtime_itself(lab, real):
    assert guarded(lab, real("dsl-4.7.0"), SCRIPT, CUTE_DSL_LIBS=LIBZ).stdout == "compiled\n"
    assert lab.ask("doctor", "--no-probe", "--prefix", real("dsl-4.7.0"), CUTE_DSL_LIBS=LIBZ).status == 0


@BOTH
def test_the_guard_counts_what_the_process_has_loaded(lab, real, version):
    environment = real(f"dsl-{version}")
    script = f"import ctypes, add_one; ctypes.CDLL({str(runtime_of(environment))!r}, ctypes.RTLD_GLOBAL)"
    script += "; add_one.compile_add_one()"
    process = guarded(lab, environment, "-c", script, CUTE_DSL_LIBS=LIBZ)
    assert (process.returncode, process.stderr) == (0, "")


DIRECT_CALL = """
import sys, add_one, cutlass
from cutlass import cute
@cute.kernel
def kernel(): pass
@cute.jit
def launch(): kernel().launch(grid=(1, 1, 1), block=(1, 1, 1))
launch()
"""


@BOTH
def test_the_guard_on_a_direct_call_and_on_a_hit_in_the_file_cache(lab, real, version):
    environment, script = real(f"dsl-{version}"), lab.write("direct.py", DIRECT_CALL)
    assert_named_error(guarded(lab, environment, script, CUTE_DSL_LIBS=LIBZ))
    # With no GPU the launch fails, but the compiled module is cached before it.
    assert "UnresolvedSymbolsError" not in guarded(lab, environment, script).stderr
    assert list((lab / "cache").rglob("*.mlir"))
    assert_named_error(guarded(lab, environment, script, CUTE_DSL_LIBS=LIBZ))


@BOTH
@pytest.mark.parametrize("shared", [False, True])
def test_the_guard_in_load_module(lab, real, export, version, shared):
    module = export(version) / "add_one.o"
    module = lab.compile("add_one.so", "", module) if shared else module
    script = "import tvm_ffi; from cutlass import cute; "
    script += f"cute.runtime.load_module({str(module)!r}, enable_tvm_ffi=True).add_one"
    assert_named_error(guarded(lab, real(f"dsl-{version}"), "-c", script, CUTE_DSL_LIBS=LIBZ))
    assert guarded(lab, real(f"dsl-{version}"), "-c", script).returncode == 0


@BOTH
def test_the_guard_changes_no_result_and_can_be_taken_off(lab, real, export, version):
    environment = real(f"dsl-{version}")
    assert guarded(lab, environment, SCRIPT, lab / "out").returncode == 0
    assert (lab / "out/add_one.o").read_bytes() == (export(version) / "add_one.o").read_bytes()
    script = "import add_one, symcheck.cute; symcheck.cute.uninstall(); add_one.compile_add_one()"
    assert "Symbols not found" in guarded(lab, environment, "-c", script, CUTE_DSL_LIBS=LIBZ).stderr


def test_an_old_driver_is_an_exception(lab, real):
    script = "import cutlass; cutlass.cuda.initialize_cuda_context()"
    process = guarded(
        lab, real("dsl-4.3.0"), "-c", script, LD_LIBRARY_PATH=lab.driver(version="560.35.03"), FAKE_CUDA=12060
    )
    assert "symcheck.DriverError: error[driver-too-old]" in process.stderr
    assert "575.51.03" in process.stderr and "driver 560.35.03 (CUDA 12.6)" in process.stderr


QUACK = """
import cutlass
from quack.softmax import Softmax, SoftmaxBackward
for width in (256, 4096):
    assert Softmax.compile(cutlass.BFloat16, cutlass.BFloat16, width)
    assert SoftmaxBackward.compile(cutlass.Float32, cutlass.Float32, cutlass.Float32, width)
"""


def test_a_real_kernel_library_compiles_the_same_under_the_guard(lab, real):
    environment, script = real("torch"), lab.write("kernels.py", QUACK)
    lab.env |= {"CUTE_DSL_ARCH": "sm_90a", "QUACK_ARCH": "90"}
    lab.tool(environment / "bin/python", script, QUACK_CACHE_DIR=lab / "plain", timeout=600)
    # The second run loads what the first has cached.
    for _ in range(2):
        process = guarded(lab, environment, script, QUACK_CACHE_DIR=lab / "guarded", timeout=600)
        assert process.returncode == 0 and "steps aside" not in process.stderr, process.stderr
    plain, under_guard = (
        sorted(path.read_bytes() for path in (lab / name).rglob("*.o")) for name in ("plain", "guarded")
    )
    assert len(plain) == 4 and plain == under_guard


@pytest.mark.parametrize("made_by, loaded_by", [("4.5.2", "4.5.2"), ("4.5.2", "4.9.0"), ("4.9.0", "4.5.2")])
def test_an_export_and_a_release_fit_as_load_module_says(lab, real, export, made_by, loaded_by):
    module, environment = export(made_by) / "add_one_c.o", real(f"dsl-{loaded_by}")
    script = f"import cutlass.cute as cute; cute.runtime.load_module({str(module)!r}).add_one"
    loads = lab.run(environment / "bin/python", "-c", script).returncode == 0
    answer = lab.ask(module, "--prefix", environment, "--entry", "add_one")
    assert (not answer.errors and not answer.codes("warning")) == loads, answer


def test_an_export_for_a_runtime_before_its_loader_changed(lab, real, export):
    module = export("4.5.2") / "add_one.o"
    [old] = site_of(real("dsl-4.3.0")).glob("nvidia_cutlass_dsl/lib/libcu*_runtime.so")
    answer = lab.ask(module, "-L", lab.copy(old, "renamed/librt.so"), *HOPPER, "--prefix", real("dsl-4.5.2"))
    assert answer.status == 1 and "4.3" in str(answer.errors)
    assert ">=4.4.0" in str(lab.ask("supports", module, "--prefix", real("dsl-4.5.2")).data["runtime"])


@BOTH
@pytest.mark.parametrize("name", ["add_one.o", "add_one_c.o"])
def test_an_entry_goes_by_the_name_that_the_dsl_takes(lab, real, export, version, name):
    check = (export(version) / name, "--prefix", real(f"dsl-{version}"), "--entry")
    assert lab.ask(*check, "add_one").status == 0
    assert lab.ask(*check, "add_two").codes() == {"entry-not-found"}


def test_an_export_for_aarch64_is_held_against_the_stub(lab, real, tool):
    environment = real("dsl-4.9.0")
    script = (ROOT / "fixtures/dsl/fill.py").read_text()
    cross = script.replace("Int64(0))", 'Int64(0), options="--gpu-arch sm_90a --host-target linux-aarch64")')
    lab.tool(environment / "bin/python", lab.write("cross.py", cross), ".", "plain", CUTE_DSL_ARCH="sm_90a")
    [stub] = site_of(environment).glob("nvidia_cutlass_dsl/cu13/**/aarch64-*-gnu/libcute_dsl_runtime.so")
    lab.tool(tool("ld.lld-19"), "-shared", "--no-undefined", "plain.o", stub, "-o", "plain.so")
    answer = lab.ask("plain.o", "--prefix", environment, *HOPPER)
    assert answer.status == 0 and any("link stub for aarch64" in each["message"] for each in answer.findings)
