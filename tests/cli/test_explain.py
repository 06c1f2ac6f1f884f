import gzip
import os
import subprocess
import sys
import sysconfig
import textwrap

import pytest
from lab import BUILD, MODULE, ROOT, SYMCHECK, TWELVE, system_library

BAD_LIBS = f"""compiling kernels
JIT session error: Symbols not found: [ {", ".join(TWELVE)} ]
Traceback (most recent call last):
RuntimeError: Unknown function cutlass_add_one_Tensor
"""


def wrapped(text, width=60):
    return "".join(
        line[at : at + width] + "\n" for line in text.splitlines() for at in range(0, len(line), width)
    )


DISGUISES = {
    "plain": lambda text: text.encode(),
    "timestamps": lambda text: textwrap.indent(text, "2026-01-02T10:11:12.345Z ").encode(),
    "ranks": lambda text: textwrap.indent(text, "[2026-01-02 10:11:12] [rank3]: ").encode(),
    "colours": lambda text: text.replace("not", "\x1b[1;31mnot\x1b[0m").encode(),
    "CRLF and BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "from a web page": lambda text: text.replace(" ", "\xa0").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "wrapped": lambda text: wrapped(text).encode(),
    "wrapped by Ray": lambda text: textwrap.indent(wrapped(text), "\x1b[36m(worker pid=71)\x1b[0m ").encode(),
    "wrapped by srun": lambda text: textwrap.indent(
        textwrap.fill(text, 70, replace_whitespace=False), " 3: "
    ).encode(),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "big-endian without a mark": lambda text: text.encode("utf-16-be"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "buildx": lambda text: textwrap.indent(text, "#12 3.456 ").encode(),
    "gh": lambda text: textwrap.indent(text, "test\tRun tests\t2026-03-01T10:00:00.1234567Z ").encode(),
    "GitLab": lambda text: textwrap.indent(text, "2026-03-01T10:00:00.123456Z 01E ").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "binary": lambda text: b"\0\xff\xfe\n" + text.encode(),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_first_real_failure_behind_the_last_misleading_one(lab, disguise):
    answer = lab.ask("explain", lab.write("job.log", DISGUISES[disguise](BAD_LIBS)))
    finding = answer.finding("unresolved-symbol")
    assert (answer.status, finding["symbols"]) == (1, TWELVE)
    assert "CUTE_DSL_LIBS" in finding["cause"] and "this then caused" in finding["details"][1]


@pytest.mark.parametrize(
    "disguise", [name for name in DISGUISES if not name.startswith(("wrapped", "binary"))]
)
def test_an_ending_reads_the_same_in_every_form(lab, disguise):
    log = f"warning: {NOT_OPENED}{RAISED}    f()\nValueError: bad batch size\n"
    [note] = lab.ask("explain", lab.write("job.log", DISGUISES[disguise](log))).findings
    assert (note["severity"], note["line"], note["quote"]) == ("note", "5", "ValueError: bad batch size")
    assert "not one of loading" not in note["text"]


MESSAGES = {
    "RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.": (
        "no-kernel-image",
        "torch",
    ),
    "RuntimeError: operator torchvision::nms does not exist": ("package-mismatch", "torch"),
    "RuntimeError: Failed to find C compiler. Please specify via CC": ("toolkit-incomplete", "gcc"),
    "main.c:5:10: fatal error: Python.h: No such file or directory": ("toolkit-incomplete", "python3-dev"),
    "RuntimeError: Could not find nvcc and default cuda_home='/x' doesn't exist": (
        "toolkit-incomplete",
        "CUDA_HOME",
    ),
    "nvcc fatal   : Unsupported gpu architecture 'compute_90a'": ("toolkit-mismatch", "GPU"),
    "The detected CUDA version (11.8) mismatches the version that was used to compile": (
        "toolkit-mismatch",
        "torch",
    ),
    "Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so}": ("dependency-not-found", "cuDNN"),
    "/usr/bin/ld: cannot find -lcuda: No such file or directory": ("toolkit-incomplete", "libcuda.so.1"),
    "AssertionError: libcuda.so cannot found!": ("toolkit-incomplete", "TRITON_LIBCUDA_PATH"),
    "RuntimeError: Triton Error [CUDA]: device kernel image is invalid": ("image-rejected", "200"),
    "ptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'": ("toolkit-mismatch", "ptxas"),
    "nvrtc: error: failed to open libnvrtc-builtins.so.13.0.": ("dependency-not-found", "builtins"),
    "flashinfer-cubin version (0.6.13) does not match flashinfer version (0.6.14).": (
        "package-mismatch",
        "FlashInfer",
    ),
    "ImportError: libx.so: cannot enable executable stack as shared object requires": (
        "library-unusable",
        "libx.so",
    ),
    "ImportError: libx.so.2: cannot allocate memory in static TLS block": ("library-unusable", "LD_PRELOAD"),
    "ImportError: /c/x.so: failed to map segment from shared object": ("library-unusable", "noexec"),
    "LLVM ERROR: Symbol not found: __gnu_f2h_ieee": ("unresolved-symbol", "compiler-rt"),
    "Unknown function cutlass_add_one": ("unresolved-symbol", "stderr"),
    "JIT session error: Symbols not found: [ powf ]": ("unresolved-symbol", "powf"),
    "Could not find symbol __fixunsdfti": ("unresolved-symbol", "builtin"),
    "libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12": (
        "unresolved-symbol",
        "LD_LIBRARY_PATH",
    ),
    "libcudart_stub.so: undefined symbol: cudaDeviceReset": ("unresolved-symbol", "stub"),
    "flash.so: undefined symbol: _ZN3c105ErrorC2ENS_14SourceLocationESs": (
        "unresolved-symbol",
        "_GLIBCXX_USE_CXX11_ABI",
    ),
    "libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by m.so)": (
        "version-not-found",
        "GLIBCXX_3.4.32",
    ),
    "ImportError: libdeep.so.2: cannot open shared object file: No such file": (
        "dependency-not-found",
        "libdeep.so.2",
    ),
    "OSError: libcuda.so.1: cannot open shared object file: No such file": ("driver-missing", "driver"),
    "FileNotFoundError: [Errno 2] No such file or directory: '/login/libcute_dsl_runtime.so'": (
        "library-not-found",
        "Slurm",
    ),
    "RuntimeError: the cuSPARSE library was not found": ("shadowed-symbol", "LD_LIBRARY_PATH"),
    "cudaErrorInsufficientDriver (error code: 35)\nTarget SM ARCH unknown": (
        "driver-too-old",
        "this then caused",
    ),
    "CUDA error 35\nSM ARCH unknown": ("driver-too-old", "35"),
    '  File "cuda.py", line 350 in initialize_cuda_context\nSegmentation fault': ("driver-too-old", "4.3"),
    "CUDA error: no kernel image is available for execution on the device": ("no-kernel-image", "209"),
    "the provided PTX was compiled with an unsupported toolchain.": ("ptx-too-new", "222"),
    "Error 803: system has unsupported display driver / cuda driver combination": ("driver-mismatch", "803"),
    "cuInit failed with error code: 803": ("driver-mismatch", "803"),
    "Failed to launch cuTile kernel: PTX JIT compiler library not found": ("driver-missing", "221"),
    "Error 34: CUDA driver is a stub library": ("driver-is-stub", "34"),
    "CUDA_ERROR_ILLEGAL_INSTRUCTION (error code: 715)\nTarget SM ARCH unknown": (
        "call-after-register-release",
        "24",
    ),
    "CUDA_ERROR_INVALID_VALUE (error code: 1)\nTarget SM ARCH unknown": ("launch-rejected", "shared memory"),
    "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=13.0, please": (
        "driver-too-old",
        "NVIDIA_REQUIRE_CUDA",
    ),
    'docker: could not select device driver "" with capabilities: [[gpu]]': (
        "driver-missing",
        "Container Toolkit",
    ),
    "ptxas k.ptx, line 5; fatal   : Unsupported .version 8.8; current version is '8.4'": (
        "ptx-too-new",
        "ptxas",
    ),
    "nvJitLink error 6: may need newer version of nvJitLink library": ("toolkit-mismatch", "NVRTC"),
    "OSError: libnvrtc.so.12: cannot open shared object file\n"
    "RuntimeError: CuPy failed to load libnvrtc.so.12: OSError": (
        "dependency-not-found",
        "CuPy",
    ),
    "ImportError: libavutil.so.58: cannot open shared object file": ("dependency-not-found", "ffmpeg"),
    "XlaRuntimeError: INTERNAL: libdevice not found at ./libdevice.10.bc": (
        "toolkit-incomplete",
        "libdevice",
    ),
    "k.cu:1:10: fatal error: cuda_runtime.h: No such file or directory": ("toolkit-incomplete", "header"),
    "TileCompilerExecutionError: Return code 5": ("toolkit-incomplete", "libnvvm"),
    "TypeError: __init__(): incompatible function arguments. 1. (self, value: cutlass._mlir.ir.Value)": (
        "package-damaged",
        "wheels",
    ),
}


@pytest.mark.parametrize("message", MESSAGES)
def test_each_known_message(lab, message):
    code, words = MESSAGES[message]
    assert words in lab.ask("explain", stdin=f"step 1\n{message}\nexiting\n").said(code)


def test_a_name_is_whole_though_its_line_was_wrapped(lab):
    name = "_ZN3c106detail10assertFailEPKcS2_jS2_RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    for text in (
        f"ImportError: m.so: undefined symbol: {name}\nexiting\n",
        wrapped(f"ImportError: m.so: undefined symbol: {name}\nexiting\n"),
    ):
        assert lab.ask("explain", stdin=text).findings[0]["symbols"] == [name]


def test_a_real_executors_log(lab):
    log = lab.run(
        BUILD / "examples/plain-executor", MODULE, "add_one", CUTE_DSL_LIBS=system_library("libz.so.1")
    ).stderr
    assert lab.ask("explain", stdin=log).findings[0]["symbols"] == TWELVE


@pytest.mark.parametrize(
    "text",
    [
        "FileNotFoundError: [Errno 2] No such file or directory: 'sockets/raylet.sock'",
        "FileNotFoundError: 'a.csv'\n  x = df.sort_values()",
        "IndexError: index 7 is out of range of the batch",
        "pytest finished. Return code 5",
        "cuda:0 step 10 error 35.2 loss 0.1",
        "epoch 3 device cuda:0 val_error=100",
        "sqlite3.OperationalError: Unknown function median",
        "ModuleNotFoundError: flash_attn. Is it installed?",
        "W Could not load dynamic library 'libx.so.7'; dlerror: libx.so.7: cannot open shared object file",
        "",
        "all 35 tests passed, error 3512 was retried\n",
        "Return code 52\n",
        "tests/test_a.py::test_message[no kernel image is available] PASSED",
        "api.c:9:3: warning: enumeration value 'cudaErrorStubLibrary' not handled in switch",
        "   12 |     case CUDA_ERROR_NO_DEVICE:",
        "    cudaErrorInsufficientDriver = 35,",
        "conftest.c:(.text+0x9): undefined reference to `pthread_create'",
        "error[E0308]: mismatched types",
        "gcc: error: main.c: No such file or directory",
        "sh: 1: pytest: not found",
        "found libcudnn.so.9, and will load it",
        "ModuleNotFoundError: No module named 'yaml'",
        "ValueError: shape mismatch: 3.5 does not match 2.0",
        "CUDA step 4: train_error 100, 35 ms",
        "python version '3.12'\n",
    ],
)
def test_a_log_without_a_known_failure_says_so(lab, text):
    answer = lab.ask("explain", stdin=text)
    assert (answer.status, answer.codes("note")) == (0, {"not-checked"})


@pytest.mark.parametrize("before", ["loading weights\n", "failed to load ", "OSError: "])
def test_a_library_is_named_without_the_words_before_it(lab, before):
    answer = lab.ask("explain", stdin=f"{before}libcudnn.so.9: cannot open shared object file\n")
    assert answer.findings[0]["subject"] == "libcudnn.so.9"


def test_the_fatal_error_comes_before_an_earlier_warning(lab):
    log = "WARNING: libx.so: cannot open shared object file\nCUDA error: no kernel image is available\n"
    assert lab.ask("explain", stdin=log).codes() == {"no-kernel-image"}


def test_a_library_that_is_only_warned_of_is_a_warning(lab):
    answer = lab.ask("explain", stdin="UserWarning: libjpeg.so.9: cannot open shared object file\ndone\n")
    assert (answer.status, answer.codes("warning")) == (0, {"dependency-not-found"})


def test_a_repeated_line_is_no_margin(lab):
    line = "ImportError: ext.so: undefined symbol: _ZN3c104impl8GPUTrace13gpuTraceStateE"
    answer = lab.ask("explain", stdin=f"{line}\nexiting\n{line}\n")
    assert answer.findings[0]["symbols"] == [line.split()[-1]]


@pytest.mark.parametrize("separator", ["\n", "\r", " "])
@pytest.mark.parametrize("size", [2030, (1 << 20) - 70_000, (1 << 20) - 30, 3 << 20])
def test_a_message_is_found_wherever_it_lies(lab, separator, size):
    filler = (f"step done{separator}" * (size // 10 + 1))[:size] + separator
    finding = lab.ask("explain", lab.write("job.log", filler + BAD_LIBS + filler)).finding(
        "unresolved-symbol"
    )
    assert finding["symbols"] == TWELVE and finding["line"] == str(filler.count("\n") + 2)


@pytest.mark.parametrize("packer", ["gzip", "zstd", "xz", "bzip2"])
def test_a_compressed_log_opens_and_a_cut_one_is_named(lab, tool, packer):
    lab.write("job.log", os.urandom(1 << 20).hex() + "\n" + BAD_LIBS)
    lab.tool("sh", "-c", f"{tool(packer)} -1 <job.log >whole && head -c 800000 whole >cut")
    assert lab.ask("explain", "whole").finding("unresolved-symbol")["symbols"] == TWELVE
    assert lab.ask("explain", "cut", "--strict").status != 0


def test_symchecks_own_finding_is_read_back(lab):
    wrong = {"CUTE_DSL_LIBS": system_library("libz.so.1")}
    original = lab.ask(MODULE, **wrong).errors[0]
    log = textwrap.indent(lab.run(SYMCHECK, MODULE, **wrong).stdout, "[rank0]: ")
    read = lab.ask("explain", stdin=log).errors[0]
    assert all(read[member] == original[member] for member in ("code", "message", "cause", "fix"))


def test_what_run_has_printed_outranks_the_jobs_own_words(lab):
    finding = lab.run(SYMCHECK, MODULE, CUTE_DSL_LIBS=system_library("libz.so.1")).stdout
    read = lab.ask("explain", stdin=f"{BAD_LIBS}\nsymcheck: {finding}").errors[0]
    assert f"cause: {read['cause']}" in finding and read["quote"].startswith("JIT session error")


def test_a_zip_file_is_named_and_not_taken_for_a_healthy_log(lab):
    lab.write("job.log", BAD_LIBS)
    lab.tool(sys.executable, "-m", "zipfile", "-c", "logs.zip", "job.log")
    answer = lab.ask("explain", "logs.zip")
    assert answer.status == 2 and "unpack it" in answer.said("bad-input")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2026-03-01T01:30:00+02:00", "2026-02-28T23:45:00Z"),
        ("[2026-03-01 10:00:00 +0000]", "[2026-03-01 05:00:01 -0500]"),
        ("2026-03-01 10:00:00,09", "2026-03-01 10:00:00.1"),
    ],
)
def test_the_earliest_log_is_taken_whatever_its_zone(lab, earlier, later):
    for name, time in {"earlier": earlier, "later": later}.items():
        lab.write(name, f"{time} ImportError: m.so: undefined symbol: {name}\n")
    for names in (["earlier", "later"], ["later", "earlier"]):
        assert lab.ask("explain", *names).errors[0]["log"] == "earlier"


def test_the_files_that_a_log_names_give_the_real_cause(lab, venv):
    new, old = lab.defining("new/libcore.so", "added"), lab.defining("old/libcore.so", "other")
    extension = venv.extension("addon", "added", libraries=[new])
    venv.install(venv.wheel("addon", "1", {"addon.so": extension, "libcore.so": new.read_bytes()}))
    log = venv.import_error("addon", LD_LIBRARY_PATH=old.parent)
    finding = lab.ask("explain", stdin=log, LD_LIBRARY_PATH=old.parent).errors[0]
    assert str(old) in finding["cause"] and "undefined symbol: added" in finding["quote"]
    lab.env["LD_LIBRARY_PATH"] = str(old.parent)
    assert venv.is_mended_by(finding, "addon")
    assert "no such fault here" in lab.ask("explain", stdin=log, LD_LIBRARY_PATH="").said("unresolved-symbol")


def test_healthy_logs_give_no_error(lab):
    """Real output: a build's commands and warnings, tests' names and results, and the package manager's."""
    logs = [
        lab.tool("ninja", "-C", BUILD, "-t", "commands"),
        lab.run("cc", "-fsyntax-only", "-H", "-Wconversion", "-Wpadded", "-Wswitch-enum", "-D_GNU_SOURCE",
                f"-I{ROOT}/src", f"-I{ROOT}/include", f"-I{BUILD}/src",
                *ROOT.glob("src/check/[dr]*/*.c")).stderr,
        lab.run(sys.executable, "-m", "unittest", "-v", "test.test_errno", "test.test_dynamic").stderr,
        lab.tool(sys.executable, "-m", "compileall", "-f", sysconfig.get_path("stdlib") + "/encodings",
                 PYTHONPYCACHEPREFIX=lab / "pyc"),
        lab.tool("sh", "-c", "dpkg -l; cd /var; cat lib/dpkg/info/*.list log/dpkg.log log/apt/term.log; :"),
    ]  # fmt: skip
    assert sum(log.count("\n") for log in logs) > 50_000
    for log in logs:
        assert lab.ask("explain", stdin=log).status == 0


def ranked(rank, exception):
    return "".join(
        f"[rank{rank}]: {line}\n"
        for line in ("Traceback (most recent call last):", '  File "t.py"', exception)
    )


FOLLOWERS = (
    ranked(0, "RuntimeError: Connection closed by peer [10.0.0.2]:1")
    + "ChildFailedError:\n  host      : node7\n  rank      : 1 (local_rank: 1)\n"
)


def test_a_warning_that_the_job_survived_is_not_its_failure(lab):
    log = (
        "WARNING: no fused.so: undefined symbol: gone\nstep 1\n"
        + ranked(1, "ValueError: bad shard 17")
        + FOLLOWERS
    )
    answer = lab.ask("explain", lab.write("job.log", log))
    [note] = answer.findings
    assert (answer.status, note["quote"], note["rank"], note["failed_host"]) == (
        0,
        "ValueError: bad shard 17",
        "1",
        "node7",
    )
    assert "gone" in note["warning_quote"] and "closed by peer" in note["follower_quote"]


def test_the_log_with_the_cause_is_taken_from_several(lab):
    logs = [
        lab.write("0.log", FOLLOWERS),
        lab.write("5.log", ranked(5, "ImportError: m.so: undefined symbol: f")),
        lab.write("6.log", "step 1"),
    ]
    [error] = lab.ask("explain", *logs).findings
    assert (error["code"], error["rank"], error["log"]) == ("unresolved-symbol", "5", str(logs[1]))
    assert lab.ask("explain", logs[0], "absent.log").status == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "gpu-out-of-memory"),
        ("RuntimeError: CUDA error: uncorrectable ECC error encountered", "hardware-fault"),
        ("what():  CUDA error: an illegal memory access was encountered", "kernel-fault"),
        ("launcher: failed (exitcode: -9) local_rank: 3", "host-out-of-memory"),
        ("[Rank 2] Watchdog caught collective operation timeout: ALLREDUCE", "peer-is-gone"),
    ],
)
def test_a_failure_of_another_kind_is_a_note(lab, line, cause):
    warning = "image.py:9: UserWarning: no codec: libz9.so: cannot open shared object file\n"
    answer = lab.ask("explain", lab.write("job.log", warning * (cause != "peer-is-gone") + line))
    assert (answer.status, [each["cause_id"] for each in answer.findings]) == (0, [f"log-{cause}"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            " 30%|###    | 3/10 [00:00<00:01, 9it/s]python: ./l.so: undefined symbol: gone",
            "undefined-symbol",
        ),
        (
            "[CUDA][E] Requested block size of 256 threads exceeds maximum set at compilation of 128",
            "launch-dimensions",
        ),
        ("WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions.", "xformers-without-kernels"),
        ("RuntimeError: Not compiled with CUDA support", "built-without-cuda"),
        ("run.sh: line 3:  77 Illegal instruction     (core dumped) ./server", "processor-lacks-instruction"),
        (
            "liba.so: symbol f version b.1 not defined in file libb.so.1 with link time reference",
            "symbol-of-other-release",
        ),
        ("Could not load library libcudnn_a.so.8. Error: undefined symbol: f", "undefined-symbol"),
        ("Error named symbol not found at line 5 in file ops.cu", "named-symbol-not-found"),
        (
            "NCCL INFO libnccl-net.so: cannot open shared object file\ndriver version is insufficient",
            "insufficient-driver",
        ),
        ("FileNotFoundError: /opt/ops/libops.so", "library-file-missing"),
        ("RuntimeError: Library libcufft.so.11 is not found or cannot be loaded", "opened-library-missing"),
        ("RuntimeError: Library cufft64_11.dll is not found or cannot be loaded", "named-dll-missing"),
        ("Cuda driver error 803 while counting devices", "driver-kernel-mismatch"),
        ("solver.cu:12: the launch gave: invalid device function", "invalid-device-function"),
        ("nvrtc: error: failed to load builtins for compute_80", "nvrtc-builtins-missing"),
        ("[E] The engine plan file is generated on an incompatible device", "engine-for-other-gpu"),
        ("[E] Current Version: 239, Serialized Engine Version: 236", "engine-of-other-release"),
        ("OSError: libcuda.so: cannot open shared object file", "no-unversioned-libcuda"),
        ("ImportError: DLL load failed: The specified module could not be found.", "unnamed-dll-failed"),
        (
            "F0101 a.cpp:9] Check failed: e == cudaSuccess (35 vs. 0) driver version is insufficient",
            "insufficient-driver",
        ),
        ("RuntimeError: Cannot load the solver's shared library", "library-in-own-words"),
        ("thread 'main' panicked at a.rs:1:2:\nUnable to load libnvrtc.so", "library-in-own-words"),
        ("panic: could not find engine.dll", "named-dll-missing"),
        ("RuntimeError: compute capability 7.0 is not supported", "gpu-in-own-words"),
        ("Could not run 'aten::empty_strided' with arguments from the 'CUDA' backend", "aten-without-cuda"),
        ("java.lang.UnsatisfiedLinkError: no solver in java.library.path", "jni-library-missing"),
        ("pynvml.NVMLError_LibRmVersionMismatch: RM has detected a mismatch.", "driver-kernel-mismatch"),
        (
            "NotImplementedError: No operator found:\n    requires capability > (8, 0), yours is too old",
            "gpu-too-old-for-kernels",
        ),
        ("JaxRuntimeError: NOT_FOUND: No FFI handler registered for my_rms on a platform", "no-handler"),
        ("RuntimeError: solver was compiled with CUDA 11.8, and the runtime is 12.4", "versions-differ"),
        ("[E] Error Code 9: the GPU SM 110 is not supported here", "gpu-in-own-words"),
        ("ValueError: Unsupported CUDA architecture: sm61", "gpu-in-own-words"),
        ("fatal error C1083: Cannot open include file: 'zlib.h': No such file or directory", "no-header"),
        ("RuntimeError: cuInit gave CUDA_ERROR_UNKNOWN", "driver-did-not-start"),
    ],
)
def test_further_messages(lab, line, cause):
    [finding] = lab.ask("explain", lab.write("job.log", line)).findings
    assert finding["cause_id"] == f"log-{cause}" and "CUTE_DSL" not in finding["text"]


@pytest.mark.parametrize(
    "line",
    [
        "Could not load the shared library of an optional plugin",
        "GPU 1 has compute capability 6.1, and is not supported; skipping it",
        "RuntimeError: Failed to load the checkpoint lib/model.sort",
        "ValueError: Could not find the column 'library'",
        "this build was compiled with cuDNN 9.1 and CUDA 12.4",
        "WARNING FP8 requires compute capability >= 8.9; using FP16",
        "AssertionError: mismatch on cuda:0: 0.5 and 0.25",
    ],
)
def test_common_words_are_no_failure_to_load(lab, line):
    answer = lab.ask("explain", lab.write("job.log", line))
    assert (answer.status, [each["severity"] for each in answer.findings]) == (0, ["note"])


@pytest.mark.parametrize(("name", "may_be_old"), [("cuInit", False), ("cuLibraryLoadData", True)])
def test_a_driver_is_called_old_only_for_a_function_that_came_later(lab, name, may_be_old):
    [finding] = lab.ask("explain", lab.write("job.log", f"./job: undefined symbol: {name}")).findings
    assert ("too old" in finding["text"]) == may_be_old


def test_the_doctor_adds_its_finding_on_the_package_that_a_log_names(lab):
    lab.install("jaxlib", "0.6.2", {"jaxlib/__init__.py": ""})
    lab.install("jax-cuda12-plugin", "0.5.3", {"jax_cuda12_plugin/__init__.py": ""})
    log = lab.write(
        "job.log", "RuntimeError: the plugin is not compatible with the installed jaxlib version 0.6.2"
    )
    assert len(lab.ask("explain", log).findings) == 1
    assert "0.5.3" in str(lab.ask("explain", log, "--prefix", "venv", "--arch", "H100").errors)


@pytest.mark.parametrize(
    "ending",
    [
        'Traceback (most recent call last):\n  File "t.py", line 1\n    read()\nzipfile.BadZipFile: no zip',
        "job: a.cc:7: void f(): Assertion `n > 0' failed.",
        "F0102 10:00:00.1 7 a.cc:7] Check failed: n > 0",
        "job.sh: line 3:  77 Segmentation fault      (core dumped) ./job",
        "srun: error: n1: task 0: Bus error",
        "E0102 api.py:869] failed (exitcode: -11) local_rank: 0",
        "Aborted (core dumped)",
    ],
)
@pytest.mark.parametrize(
    ("earlier", "severity"),
    [
        ("WARNING: no fused.so: undefined symbol: gone\n", "note"),
        ("ImportError: fused.so: undefined symbol: gone\nworking\n", "warning"),
    ],
)
def test_a_failure_before_an_ending_of_another_kind_is_no_error(lab, earlier, severity, ending):
    [finding] = lab.ask("explain", lab.write("job.log", earlier + ending)).findings
    assert finding["severity"] == severity and ending.splitlines()[-1] in finding["text"]


def test_a_rank_that_fails_before_another_runs_out_of_memory(lab):
    log = "[1,2]<stderr>:KeyError: 'x'\n[1,0]<stderr>:RuntimeError: CUDA out of memory"
    [note] = lab.ask("explain", lab.write("job.log", log)).findings
    assert (note["quote"], note["rank"]) == ("KeyError: 'x'", "2")


NOT_OPENED = "libfast.so: cannot open shared object file: No such file or directory\n"
RAISED = 'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\n'


@pytest.mark.parametrize(
    ("log", "status"),
    [
        (f"no accelerator: {NOT_OPENED}{RAISED}ValueError: bad batch", 0),
        (f"{RAISED}OSError: {NOT_OPENED}Falling back to Python.\n{RAISED}KeyError: 'x'", 0),
        (f"{RAISED}OSError: {NOT_OPENED}retrying\n{RAISED}torch.OutOfMemoryError: CUDA out of memory", 0),
        (f"no accelerator: {NOT_OPENED}{RAISED}TypeError: 'NoneType' object is not callable", 1),
        (f"{RAISED}OSError: {NOT_OPENED}During handling of the above\n{RAISED}ValueError: no backend", 1),
    ],
)
def test_a_failure_that_was_caught_counts_only_if_the_end_may_follow_from_it(lab, log, status):
    answer = lab.ask("explain", lab.write("job.log", log))
    assert answer.status == status and "libfast.so" in answer.findings[0]["text"]


@pytest.mark.parametrize(
    "prefix",
    [
        "Dec  3 01:02:03 node7 python[12]: ",
        "trainer-1  | ",
        '{"log":"',
        "node7: ",
        "test (3.11)\tRun tests\t",
    ],
)
def test_the_rank_behind_a_collectors_words(lab, prefix):
    log = textwrap.indent(ranked(5, "ImportError: m.so: undefined symbol: f"), prefix)
    assert lab.ask("explain", lab.write("job.log", log)).findings[0]["rank"] == "5"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("OSError: libz.so.1: cannot open shared object file: Permission denied", "library-not-readable"),
        (
            "OSError: libz.so.1: cannot open shared object file: Too many open files",
            "no-descriptor-for-library",
        ),
        (
            "OSError: ./a: cannot dynamically load position-independent executable",
            "program-opened-as-library",
        ),
        ("ImportError: dynamic module does not define module export function (PyInit_a)", "no-init-function"),
        ("OSError: PortAudio library not found", "system-library-not-found"),
        (
            'qt.qpa.plugin: Could not load the Qt platform plugin "xcb" in "" even though it was found.',
            "qt-plugin-not-loaded",
        ),
    ],
)
def test_the_reason_that_a_load_gives(lab, line, cause):
    assert [each["cause_id"] for each in lab.ask("explain", lab.write("job.log", line)).errors] == [
        f"log-{cause}"
    ]


def test_the_last_of_many_exceptions_is_the_end(lab):
    log = "".join(f"{RAISED}KeyError: 'k{number}'\n" for number in range(30_000))
    [note] = lab.ask("explain", lab.write("job.log", log)).findings
    assert (note["line"], note["quote"]) == ("90000", "KeyError: 'k29999'")


def test_a_failure_that_ends_the_job_takes_the_place_of_one_that_was_logged(lab):
    log = f"{RAISED}OSError: {NOT_OPENED}working\n{RAISED}ImportError: m.so: undefined symbol: f\n"
    assert lab.ask("explain", stdin=log).errors[0]["symbols"] == ["f"]


def test_a_large_file_is_refused_by_its_size(lab):
    with lab.write("job.log", "").open("r+") as log:
        log.truncate(2100 << 20)
        words = [SYMCHECK, "explain"]
        assert b"limit-exceeded" in subprocess.run(words, stdin=log, capture_output=True).stdout
        assert os.lseek(log.fileno(), 0, os.SEEK_CUR) == 0


@pytest.mark.parametrize(
    ("command", "name", "remedy"),
    [
        ("cc -nostdinc -I. -c stdlib.c", "stdlib.h", "libc6-dev"),
        ("cc -c zlib.c", "zlib9.h", "CPATH"),
        ("cc m.c -lzlib9", "-lzlib9", "LIBRARY_PATH"),
        ("cc -nostartfiles m.c -Wl,crti.o", "crti.o", "libc6-dev"),
        ("PATH=/absent /usr/bin/cc -c m.c", "as", "binutils"),
        ("LC_ALL=C.UTF-8 PATH=/absent /usr/bin/cc -c m.c", "as", "binutils"),
        ("PATH=/absent; cuobjdump m.c", "cuobjdump", "package"),
    ],
)
def test_what_a_real_compiler_lacks_is_named(lab, command, name, remedy):
    lab.write("m.c", "int main() {}")
    lab.write("zlib.c", "#include <zlib9.h>")
    lab.write("stdlib.c", "#include <stdlib.h>")
    log = lab.run("sh", "-c", command).stderr
    finding = lab.ask("explain", stdin=log).finding("toolkit-incomplete")
    assert finding["subject"] == name and remedy in finding["fix"]


def test_the_package_that_has_a_library_or_has_lost_it(lab, venv):
    library = lab.defining("built/libsolver.so.3", "f").read_bytes()
    venv.install(venv.wheel("solver-libs", "1", {"solver/lib/libsolver.so.3": library}))
    job = [venv.python, "-c", "import ctypes; ctypes.CDLL('libsolver.so.3')"]
    log = lab.run(*job).stderr
    [error] = lab.ask("explain", "--prefix", venv.prefix, stdin=log).errors
    assert "solver-libs 1 has it" in error["cause"]
    lab.tool("sh", "-c", f'{error["fix"]}; "$@"', "sh", *job)
    (venv.site / "solver/lib/libsolver.so.3").unlink()
    assert "solver-libs==1" in lab.ask("explain", "--prefix", venv.prefix, stdin=log).errors[0]["fix"]


def test_a_part_of_cudnn_8_needs_that_version(lab):
    log = "Could not load library libcudnn_ops_infer.so.8. Error: libcudnn_ops_infer.so.8: cannot open shared"
    assert "cudnn-cu12==8" in lab.ask("explain", stdin=f"{log} object file").errors[0]["fix"]


def test_a_name_that_dlsym_does_not_find(lab):
    library = lab.defining("libf.so", "f")
    log = lab.run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{library}').absent").stderr
    assert "dlsym" in lab.ask("explain", stdin=log).errors[0]["cause"]


def test_a_jits_missing_cxx_name_is_not_put_down_to_a_release(lab):
    log = "JIT session error: Symbols not found: [ _Z10my_missingf ]"
    assert "release" not in lab.ask("explain", stdin=log).errors[0]["cause"]


def test_a_package_that_words_its_failed_load_itself_gets_the_scans_finding(lab, venv):
    files = {
        "torchcodec/__init__.py": "try:\n from . import _C\nexcept ImportError:\n"
        " raise RuntimeError('Could not load libtorchcodec. Likely causes: FFmpeg') from None",
        "torchcodec/_C.so": venv.extension("_C", "gone"),
    }
    venv.install(venv.wheel("torchcodec", "1", files))
    [error] = lab.ask("explain", stdin=venv.import_error("torchcodec")).errors
    assert error["symbols"] == ["gone"]


def test_a_line_of_countless_phrases_is_read_to_the_next(lab):
    line = "undefined symbol not found cannot find " * 100_000
    log = lab.write("job.log", f"{line}\nImportError: libgone.so.1: cannot open shared object file\n")
    assert lab.ask("explain", log).status == 1


def test_a_static_linkers_error_gets_no_advice_for_the_loader(lab):
    link = lab.run("cc", lab.write("main.c", "int cuInit(int); int main() { return cuInit(0); }"))
    finding = lab.ask("explain", lab.write("build.log", link.stderr)).finding("unresolved-symbol")
    assert finding["symbols"] == ["cuInit"] and "-l" in finding["fix"] and "loaded" not in finding["text"]
