"""The Python package, and the guard on a DSL of our own. test_real_dsl.py has the real ones."""

import ctypes
import json
import pickle
import sys

import pytest
from lab import MODULE, PYTHON_PACKAGE, RUNTIME, SYMCHECK, TWELVE, system_library

sys.path.insert(0, str(PYTHON_PACKAGE))
import symcheck

LIBZ = system_library("libz.so.1")


def test_check_gives_what_the_command_gives(lab):
    report = symcheck.check(MODULE, libs=LIBZ, entry="add_one", prefix=lab.directory)
    printed = lab.ask(MODULE, "-L", LIBZ, "--entry", "add_one", "--prefix", lab.directory).data
    # A fix names an option as its reader would set it.
    assert report.data == json.loads(
        json.dumps(printed).replace("--prefix", "prefix=").replace("-L", "libs=")
    )
    assert (
        not report
        and [need.name for need in report.modules[0].unresolved]
        and report.errors[0].symbols == tuple(TWELVE)
    )


def test_modules_may_be_bytes_and_paths_are_literal(lab):
    odd = lab.copy(RUNTIME, "a:b/libx.so")
    for module in (MODULE.read_bytes(), bytearray(MODULE.read_bytes()), ("named", MODULE.read_bytes())):
        assert symcheck.check(module, libs=[odd]).ok


def test_the_error_carries_names_and_paths_and_survives_pickling():
    with pytest.raises(symcheck.UnresolvedSymbolsError) as caught:
        symcheck.load(MODULE, libs=LIBZ)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, RuntimeError) and type(copy) is symcheck.UnresolvedSymbolsError
    assert (copy.symbols, copy.searched[0], copy.findings, str(copy)) == (
        TWELVE,
        LIBZ,
        caught.value.findings,
        str(caught.value),
    )


def test_load_hands_out_entry_points():
    floats = ctypes.c_float * 2
    with symcheck.load(MODULE, libs=RUNTIME, entry="add_one") as loaded:
        result = floats()
        ctypes.CFUNCTYPE(ctypes.c_int, floats, floats, ctypes.c_int)(loaded.lookup("add_one"))(
            floats(1, 5), result, 2
        )
        assert list(result) == [2, 6]
        with pytest.raises(KeyError):
            loaded.lookup("absent")
    with pytest.raises(ValueError):
        loaded.lookup("add_one")


def test_bad_input_raises():
    for arguments, options in ((["absent.o"], {}), ([b""], {}), ([MODULE], {"arch": "hopper"})):
        with pytest.raises(symcheck.InputError):
            symcheck.check(*arguments, **options)
    with pytest.raises(TypeError):
        symcheck.check(MODULE, lib=LIBZ)
    with pytest.raises(ValueError):
        symcheck.check("a\0b")


def test_the_other_commands(lab):
    lab.install_dsl()
    assert symcheck.doctor(prefix=lab / "venv", probe=False).data["stack"]["compiler"]["CuTe DSL"] == "4.5.2"
    assert len(symcheck.scan(lab / "venv").modules) == 1
    for driver in ("12.9", "13.0"):
        symcheck.snapshot(lab / f"{driver}.json", prefix=lab / "venv", driver=driver)
    assert (
        symcheck.diff(lab / "12.9.json", lab / "13.0.json").data["differences"][0]["what"] == "driver: cuda"
    )
    assert symcheck.check(MODULE, target=lab.directory).ok
    assert symcheck.explain("undefined symbol: f").errors[0].symbols == ("f",)


def test_a_driver_that_exits_spares_a_threaded_host_that_has_it_loaded(lab):
    script = """
import ctypes, symcheck
from concurrent.futures import ThreadPoolExecutor
ctypes.CDLL("libcuda.so.1")
reports = ThreadPoolExecutor(4).map(lambda _: symcheck.check(probe=True, this_process=True), range(8))
print({report.errors[0].code for report in reports})"""
    output = lab.tool(
        sys.executable,
        "-c",
        script,
        PYTHONPATH=PYTHON_PACKAGE,
        LD_LIBRARY_PATH=lab.driver(),
        FAKE_INIT="exit",
    )
    assert output == "{'driver-crashed'}\n"


def test_the_libraries_export_nothing_but_the_api(lab):
    for name in ("libsymcheck.so", "libsymcheck-core.so"):
        exported = lab.tool("nm", "-D", "--defined-only", "-j", SYMCHECK.with_name(name)).split()
        assert len(exported) > 20 and all(symbol.lower().startswith("symcheck_") for symbol in exported)
    assert "LLVM" not in lab.tool("ldd", SYMCHECK.with_name("libsymcheck-core.so"))


@pytest.mark.parametrize("version", ["4.5.2", "9.0.0"])
def test_on_an_unknown_dsl_the_guard_warns_once_and_steps_aside(lab, version):
    lab.write("cutlass/__init__.py", f"__version__ = {version!r}\nanswer = 42\n")
    script = """
import sys, symcheck.cute
symcheck.cute.install()
assert "cutlass" not in sys.modules
import cutlass
symcheck.cute.uninstall()
symcheck.cute.install()
print(cutlass.answer)"""
    process = lab.run(sys.executable, "-W", "error", "-c", script, PYTHONPATH=PYTHON_PACKAGE)
    assert (process.stdout, process.stderr.count("steps aside")) == ("42\n", 1)


def test_run_reaches_workers_and_keeps_the_jobs_own_sitecustomize(lab):
    lab.write("own/sitecustomize.py", "mark = 'own'\n")
    worker = "import sys, sitecustomize; print('symcheck' in sys.modules, sitecustomize.mark); sys.exit(7)"
    job = f"import subprocess, sys; sys.exit(subprocess.call([sys.executable, '-c', {worker!r}]))"
    process = lab.run(SYMCHECK, "run", "--", sys.executable, "-c", job, PYTHONPATH=lab / "own")
    assert (process.returncode, process.stdout, process.stderr) == (7, "True own\n", "")
    assert lab.run(SYMCHECK, "run", "--", "no-such-program").returncode == 127


def test_a_child_forked_while_another_thread_first_uses_the_package_can_use_it(lab):
    script = """if 1:
        import os, signal, sys, threading, time, symcheck
        inside = threading.Event()
        class Slow:
            def find_spec(self, name, *_):
                if name == "symcheck._native":
                    inside.set()
                    time.sleep(0.2)
        sys.meta_path.insert(0, Slow())
        threading.Thread(target=lambda: symcheck.check).start()
        inside.wait()
        if os.fork() == 0:
            signal.alarm(10)
            os._exit(not symcheck.version())
        print(os.wait()[1])"""
    assert lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE) == "0\n"


def test_the_gates_options_and_evidence(lab):
    lab.needing("app/libx.so", "gone")
    (warning,) = symcheck.scan(lab / "app", lazy=True).findings
    assert (warning.severity, warning.evidence) == ("warning", "read")
    report = symcheck.scan(lab / "app", lazy=True, fail_on=[warning.code])
    assert not report.ok and report.trials == ()
    with pytest.raises(symcheck.InputError, match="neither a finding code"):
        symcheck.scan(lab / "app", fail_on="misspelt")
