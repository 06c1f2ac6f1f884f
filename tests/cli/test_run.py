"""symcheck run: the job is not disturbed, and its end is explained. The driver is fixtures/driver.c.

The driver's lines are in the form of driver 580; tests/gpu/failures.py has the real one.
"""

import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from lab import ROOT, SYMCHECK

RUN = (SYMCHECK, "run", "--")
NO_CONTEXT = "No CUDA context is current|Returning 201 (CUDA_ERROR_INVALID_CONTEXT) from cuCtxGetDevice_v2"
GRID = "Grid Dimension Y of 70000 exceeds maximum value of 65535|"
GRID += "Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel"
NO_KERNEL = "Kernel (_Z4fillPf) cannot be found in library|"
NO_KERNEL += "Returning 209 (CUDA_ERROR_NO_BINARY_FOR_GPU) from cuLibraryGetKernel"
TRIED_IMAGE = "Returning 223 (CUDA_ERROR_JIT_COMPILATION_DISABLED) from cuModuleLoadData"


@pytest.fixture
def caller(lab):
    """A library whose `call` makes the driver log its argument, and a program around it."""
    lab.env["LD_LIBRARY_PATH"] = str(lab.driver())
    library = lab.compile(
        "libuser.so", "int call(char *lines) { return fake_failure(lines) + 1; }", lab / "driver/libcuda.so.1"
    )
    lab.compile(
        "job",
        "int main(int count, char **words) { call(words[1]); return atoi(words[2]); }",
        library,
        "-Wl,-rpath,$ORIGIN",
    )
    return library


def python_job(lab, lines, ending):
    return lab.run(
        *RUN,
        sys.executable,
        "-c",
        f"import ctypes; ctypes.CDLL('./libuser.so').call({lines.encode()}); {ending}",
    )


@pytest.mark.parametrize(("status", "severity"), [(3, "error"), (0, "warning")])
def test_a_refused_launch_in_a_c_program(lab, caller, status, severity):
    job = lab.run(*RUN, "./job", f"{NO_CONTEXT}|{GRID}", status)
    assert job.returncode == status and job.stderr.count(f"{severity}[launch-rejected]") == 1
    assert all(part in job.stderr for part in ("70000", "65535", "Fake GPU", f"called from: {caller}"))


def test_the_kernel_and_the_images_of_the_caller(lab, caller, tool):
    source = lab.write(
        "k.cu",
        "__global__ void fill(float *) {}\n"
        'extern "C" { int fake_failure(char *); int call(char *l) { return fake_failure(l) + 1; } }',
    )
    lab.tool(
        tool("nvcc"),
        "-shared",
        "-Xcompiler=-fPIC",
        "-gencode=arch=compute_80,code=sm_80",
        source,
        "-Xlinker",
        "driver/libcuda.so.1",
        "-o",
        caller,
    )
    said = lab.run(*RUN, "./job", NO_KERNEL, 1).stderr
    assert "error[no-kernel-image]" in said and "kernel: fill(float*)" in said and "sm_80" in said
    assert "warning[no-kernel-image]" in lab.run(*RUN, "./job", NO_KERNEL, 0).stderr


def test_a_lack_of_registers_names_the_kernels_that_have_many(lab, caller, tool):
    kernels = (ROOT / "tests/gpu/launches.cu").read_text().partition("int main")[0]
    call = 'extern "C" { int fake_failure(char *); int call(char *l) { return fake_failure(l) + 1; } }'
    options = [
        "-shared",
        "-Xcompiler=-fPIC",
        "-arch=sm_90",
        "--resource-usage",
        "-Xlinker",
        "driver/libcuda.so.1",
    ]
    built = lab.run(tool("nvcc"), *options, lab.write("k.cu", kernels + call), "-o", caller)
    registers = max(map(int, re.findall(r"Used (\d+) registers", built.stderr)))
    refusal = "Returning 701 (CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) from cuLaunchKernel"
    said = lab.run(*RUN, "./job", refusal, 1).stderr
    assert f"hungry(float*) has {registers} for each thread, so at most 256 threads" in said
    assert "plain" not in said


@pytest.mark.parametrize(("lines", "status"), [(NO_CONTEXT, 0), (NO_CONTEXT, 1), (TRIED_IMAGE, 0)])
def test_what_a_healthy_job_logs_is_not_told(lab, caller, lines, status):
    job = lab.run(*RUN, "./job", lines, status)
    assert (job.returncode, job.stderr) == (status, "")


def test_an_error_that_a_library_hides_and_one_that_is_not_ours(lab, caller):
    hidden = python_job(lab, TRIED_IMAGE, "raise RuntimeError('cuFFT error: CUFFT_INTERNAL_ERROR')")
    assert "CUDA_DISABLE_PTX_JIT" in hidden.stderr.partition("CUFFT_INTERNAL_ERROR\n\nsymcheck: ")[2]
    for ending in ("raise ValueError('bad shard')", "raise RuntimeError('CUDA out of memory')"):
        assert "symcheck" not in python_job(lab, TRIED_IMAGE, ending).stderr


def test_a_profiler_keeps_its_variable(lab):
    assert (
        lab.tool(*RUN, "printenv", "CUDA_INJECTION64_PATH", CUDA_INJECTION64_PATH="/nsight.so")
        == "/nsight.so\n"
    )


def test_the_listener_needs_only_libc(lab):
    listener = lab.tool(*RUN, "printenv", "CUDA_INJECTION64_PATH").strip()
    needed = {
        line.split()[1] for line in lab.tool("objdump", "-p", listener).splitlines() if "NEEDED" in line
    }
    assert "libc.so.6" in needed and all(name.startswith(("libc.", "libdl.", "ld-linux")) for name in needed)


@pytest.mark.parametrize(
    "statement", ["ctypes.CDLL('./libbad.so')", "raise RuntimeError('Failed to find C compiler')"]
)
def test_many_ranks_are_explained_once_and_last(lab, statement):
    lab.needing("libbad.so", "absent")
    script = (
        f'for rank in $(seq 8); do "$0" -c "import ctypes; {statement}" & done; wait; echo done >&2; exit 1'
    )
    before, _, after = lab.run(*RUN, "sh", "-c", script, sys.executable).stderr.partition("done\n")
    assert before.count("Traceback") == 8 and "symcheck:" not in before and after.count("error[") == 1


def test_a_program_that_the_loader_refuses(lab):
    lab.compile("job", "int main() { return f(); }", lab.defining("built/libgone.so", "f"))
    job = lab.run(*RUN, "./job")
    assert job.returncode == 127 and "error[dependency-not-found]" in job.stderr
    assert "error[" not in lab.run(*RUN, "sh", "-c", "exit 127").stderr


def test_a_crash_is_explained_by_the_packages_that_were_imported(lab, venv):
    cudart = lab.defining("built/libcudart.so.13", "cudaMalloc")
    files = {
        "ops/__init__.py": "from . import _C",
        "ops/_C.so": venv.extension("_C", "cudaMalloc", libraries=[cudart]),
        "ops/libcudart.so.13": cudart.read_bytes(),
    }
    venv.install(venv.wheel("ops", "1", files))
    for imports, is_told in (("os, ops", True), ("os", False)):
        job = lab.run(
            SYMCHECK, "run", "--driver", "570", "--", venv.python, "-c", f"import {imports}; os.abort()"
        )
        assert job.returncode == -signal.SIGABRT and ("error[driver-too-old]: ops 1" in job.stderr) == is_told


@pytest.mark.parametrize(
    "script",
    [
        "exit 0",
        "exit 42",
        "kill -TERM $$",
        "kill -SEGV $$",
        "kill -KILL $$",
        "cat; ls /proc/$$/fd; grep Sig[BI] /proc/self/status",
    ],
)
def test_streams_and_status_are_as_without(lab, script):
    plain, under = (lab.run(*start, "sh", "-c", script, stdin="in\n") for start in ((), RUN))
    assert (under.returncode, under.stdout, under.stderr) == (plain.returncode, plain.stdout, plain.stderr)


COUNTER = """import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
print(os.getpid(), sys.stdin.isatty(), flush=True)
count = 0
while signal.sigtimedwait({signal.SIGINT}, 1 if count else 30):
    count += 1
sys.exit(count)"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(lab, send):
    with subprocess.Popen(
        [*RUN, sys.executable, "-c", COUNTER], stdout=subprocess.PIPE, start_new_session=True, env=lab.env
    ) as job:
        job.stdout.readline()
        send(job.pid, signal.SIGINT)
        assert job.wait(40) == 1


def test_control_c_on_a_terminal_arrives_once(lab):
    terminal, inner = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", *RUN, sys.executable, "-c", COUNTER],
        stdin=inner,
        stdout=subprocess.PIPE,
        env=lab.env,
    ) as job:
        assert b"True" in job.stdout.readline()
        os.write(terminal, b"\x03")
        assert job.wait(40) == 1
    os.close(terminal)
    os.close(inner)


def test_the_job_does_not_outlive_a_kill(lab):
    with subprocess.Popen(
        [*RUN, "sh", "-c", "echo up; exec sleep 60"], stdout=subprocess.PIPE, env=lab.env
    ) as job:
        job.stdout.readline()
        job.kill()
        assert job.communicate(timeout=20)[0] == b""


def test_as_pid_1(lab):
    namespace = ["unshare", "--pid", "--fork", "--mount-proc"]
    if lab.run(*namespace, "true").returncode:
        pytest.skip("a PID namespace needs root")
    assert (
        lab.run(
            *namespace, *RUN, "sh", "-c", "(true &); sleep 0.2; ! grep -l zombie /proc/[0-9]*/status"
        ).returncode
        == 0
    )
    assert (
        lab.run(*namespace, *RUN, "sh", "-c", "kill -TERM 1; exec sleep 20").returncode
        == 128 + signal.SIGTERM
    )


def test_a_policy_from_a_pipe(lab):
    lab.needing("libbad.so", "absent")
    lab.write(
        "p.json",
        '{"policy": 1, "accept": [{"code": "unresolved-symbol", "subject": "*", "reason": "known"}]}',
    )
    job = lab.run(
        "bash",
        "-c",
        """exec "$0" run --accept <(cat p.json) -- "$1" -c 'import ctypes; ctypes.CDLL("./libbad.so")'""",
        SYMCHECK,
        sys.executable,
    )
    assert job.returncode == 1 and "OSError" in job.stderr and "symcheck" not in job.stderr


def test_an_exception_that_names_what_the_doctor_warns_of(lab, venv):
    source = "import os, subprocess\ndef build(): subprocess.run([os.environ['CC']])"
    venv.install(
        venv.wheel("triton", "3.5.0", {"triton/__init__.py": "", "triton/build.py": source}),
        venv.wheel("app", "1", {"app.py": ""}, ["triton"]),
    )
    job = lab.run(*RUN, venv.python, "-c", "import triton.build; triton.build.build()", CC="/absent/cc")
    assert "symcheck: error[toolkit-incomplete]: CC names /absent/cc" in job.stderr


def dying_of(lab, venv, message, **variables):
    """The exception comes from the job's own frame, as that of a built-in function does."""
    source = f"import torch.version; raise RuntimeError({message!r})"
    return lab.run(*RUN, venv.python, "-c", source, **variables).stderr.partition("\nsymcheck: ")[2]


def test_a_compilers_message_leads_to_the_doctors_finding(lab, venv, tool):
    venv.install(
        venv.wheel("torch", "2.11.0", {"torch/__init__.py": "", "torch/version.py": "cuda = '13.0'"})
    )
    lab.env["CUDA_HOME"] = tool("nvcc").removesuffix("/bin/nvcc")
    dropped = "nvcc fatal   : Unsupported gpu architecture 'compute_70'"
    assert "TORCH_CUDA_ARCH_LIST" in dying_of(lab, venv, dropped, TORCH_CUDA_ARCH_LIST="7.0;9.0")
    header = "fill.cu:1:10: fatal error: c10/macros/Macros.h: No such file or directory"
    assert "site-packages/torch/include" in dying_of(lab, venv, header)
    assert "ptxas" in dying_of(lab, venv, "sh: 1: ptxas: not found")


def test_a_cuda_home_that_hides_numbas_libdevice(lab, venv):
    venv.install(venv.wheel("numba-cuda", "0.30.4", {"numba_cuda/__init__.py": ""}))
    lab.defining("partial/lib64/libnvrtc.so.13", "nvrtcVersion")
    lab.defining("partial/nvvm/lib64/libnvvm.so.4", "nvvmVersion")
    assert "CUDA_HOME names /absent" in repr(lab.ask("doctor", venv.prefix, CUDA_HOME="/absent"))
    said = repr(lab.ask("doctor", venv.prefix, CUDA_HOME=lab / "partial"))
    assert "partial/nvvm/libdevice" in said and "/usr/local/cuda/nvvm/libdevice" not in said


@pytest.mark.parametrize(("condition", "is_told"), [("backend == 'gpu'", True), ("backend == 'x'", False)])
def test_a_bare_assertion_is_explained_if_it_speaks_of_the_gpu(lab, caller, condition, is_told):
    lines = "Returning 100 (CUDA_ERROR_NO_DEVICE) from cuInit"
    call = f"import ctypes; ctypes.CDLL('./libuser.so').call({lines.encode()})"
    lab.write("job.py", f"{call}\nbackend = 'cpu'\nassert {condition}\n")
    assert ("error[no-device]" in lab.run(*RUN, sys.executable, "job.py").stderr) == is_told


@pytest.mark.parametrize("wrapper", [["env", "A=1"], ["timeout", "60"], ["sh", "-c"]])
def test_a_program_behind_a_wrapper(lab, wrapper):
    lab.compile("job", "int main() { return f(); }", lab.defining("built/libgone.so", "f"))
    assert "error[dependency-not-found]" in lab.run(*RUN, *wrapper, "./job").stderr


@pytest.mark.parametrize("program", [".", "./text"])
def test_what_cannot_be_executed_ends_as_in_a_shell(lab, program):
    lab.write("text", "")
    job = lab.run(*RUN, program)
    assert job.returncode == lab.run("sh", "-c", program + "/." * (program == ".")).returncode
    assert "error[" not in job.stderr


def test_an_interrupted_python_ends_by_the_signal(lab):
    assert lab.run(*RUN, sys.executable, "-c", "raise KeyboardInterrupt").returncode == -signal.SIGINT


@pytest.mark.parametrize("ending", ["pass", "raise ValueError('bad shard')"])
def test_a_probe_that_the_job_survived_is_not_told(lab, ending):
    lab.needing("libbad.so", "absent")
    lab.write("probe.py", "import ctypes; ctypes.CDLL('./libbad.so')")
    source = f"import subprocess, sys; subprocess.run([sys.executable, 'probe.py']); {ending}"
    assert "error[" not in lab.run(*RUN, sys.executable, "-c", source).stderr


def test_an_exception_that_another_hook_prints_and_its_rank(lab):
    source = "import sys; sys.excepthook = print; raise ValueError('numpy.dtype size changed')"
    said = lab.run(*RUN, sys.executable, "-c", source, RANK="3").stderr
    assert "error[package-mismatch]" in said and "rank 3" in said


def test_it_stops_when_the_job_does(lab):
    with subprocess.Popen([*RUN, "sh", "-c", "kill -TSTP $$; exit 7"], env=lab.env, process_group=0) as job:
        assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
        job.send_signal(signal.SIGCONT)
        assert job.wait(20) == 7


@pytest.fixture
def program(lab):
    """It starts with new/libf.so, and with old/libf.so it lacks a version."""
    for name, version in (("old", "V1"), ("new", "V2")):
        script = lab.write(f"{name}.map", f"{version} {{ global: f; }};")
        library = lab.compile(f"{name}/libf.so", "int f() { return 0; }", f"-Wl,--version-script={script}")
    return lab.compile("job", "int main() { return f(); }", library)


def test_a_missing_version_with_the_variables_that_env_sets(lab, program):
    job = lab.run(*RUN, "env", "LD_LIBRARY_PATH=old", program)
    assert job.returncode == 1 and "error[version-not-found]" in job.stderr
    for variables in ({"LD_LIBRARY_PATH": "old"}, {}):
        log = lab.write("job.log", lab.run(program, **variables).stderr)
        [finding] = lab.ask("explain", log, **variables).findings
        assert not finding["cause_id"].startswith("log-")


@pytest.mark.parametrize(
    "start", [["./launch.sh"], ["timeout", "5", "absent"], ["sh", "-c", 'LD_LIBRARY_PATH=new "$0"; absent']]
)
def test_a_program_that_is_only_an_argument_is_not_blamed(lab, program, start):
    lab.write("launch.sh", '#!/bin/sh\nLD_LIBRARY_PATH=new "$1"; absent').chmod(0o755)
    job = lab.run(*RUN, *start, program)
    assert job.returncode == 127 and "error[" not in job.stderr


def test_a_script_that_is_named_like_a_standard_module_runs_once(lab):
    lab.needing("libbad.so", "absent")
    lab.write("tokenize.py", "print('ran'); import ctypes; ctypes.CDLL('./libbad.so')")
    job = lab.run(*RUN, sys.executable, "tokenize.py")
    # From 3.13 on, Python itself imports it again, to print the traceback.
    assert job.stdout == lab.run(sys.executable, "tokenize.py").stdout
    assert "error[unresolved-symbol]" in job.stderr


def test_a_job_that_has_no_descriptor_left_prints_what_it_prints_alone(lab):
    source = (
        "import resource; resource.setrlimit(7, (64, 64)); kept = []\nwhile 1: kept += [open('/dev/null')]"
    )
    plain, under = (lab.run(*start, sys.executable, "-c", source).stderr for start in ((), RUN))
    assert under == plain


def test_a_file_that_is_no_journal_is_left_alone(lab):
    with lab.write("other.txt", "").open("a") as other:
        path = f"SYMCHECK_JOURNAL=/proc/{os.getpid()}/fd/{other.fileno()}"
        lab.run(*RUN, "env", path, sys.executable, "-c", "raise OSError")
    assert (lab / "other.txt").read_text() == ""


def test_a_package_without_gpu_code_in_a_directory_of_any_name(lab, venv):
    core = lab.compile("built/libcore.so", "char table[1 << 20] = {1}; int f() { return 0; }")
    files = {
        "ops/__init__.py": "from . import _C",
        "ops/_C.so": venv.extension("_C", "f", libraries=[core]),
        "ops/libcore.so": core.read_bytes()[:20000],
    }
    lab.tool(venv.python, "-m", "pip", "install", "--target", "vendor", venv.wheel("ops", "1", files))
    job = lab.run(*RUN, venv.python, "-c", "import ops", PYTHONPATH=lab / "vendor")
    assert job.returncode == -signal.SIGBUS and "error[library-unusable]" in job.stderr


def test_a_wheel_for_another_python(lab, venv):
    name = "ops/_C.cpython-36m-x86_64-linux-gnu.so"
    venv.install(venv.wheel("ops", "1", {"ops/__init__.py": "import ops._C", name: venv.extension("_C")}))
    words = (venv.python, "-c", "import ops")
    assert "cpython-36m" in lab.run(*RUN, *words).stderr.partition("symcheck: ")[2]
    assert "cpython-36m" in str(lab.ask("explain", lab.write("job.log", lab.run(*words).stderr)).errors)


def test_a_library_that_is_none_or_is_for_another_machine(lab):
    library = bytearray(lab.defining("libf.so", "f").read_bytes())
    library[18] = 183 if library[18] == 62 else 62
    for contents, word in (
        ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (bytes(library), "built for"),
    ):
        lab.write("libf.so", contents)
        said = lab.run(*RUN, sys.executable, "-c", "import ctypes; ctypes.CDLL('./libf.so')").stderr
        assert word in said.partition("symcheck: error[")[2]


def test_a_job_that_makes_its_own_group_keeps_the_terminal(lab):
    """The outer program is what an interactive shell does for a command."""
    shell = """import os, signal, sys
if not (job := os.fork()):
    os.setpgid(0, 0)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.tcsetpgrp(0, os.getpid())
    signal.signal(signal.SIGTTOU, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
sys.exit(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))"""
    terminal, inner = pty.openpty()
    words = ["setsid", "--ctty", "--wait", sys.executable, "-c", shell, *RUN, "timeout", "-k1", "20"]
    with subprocess.Popen(
        [*words, "sh", "-c", "read n; exit $n"], stdin=inner, stdout=inner, stderr=inner, env=lab.env
    ) as job:
        os.write(terminal, b"7\n")
        assert job.wait(40) == 7
    os.close(terminal)
    os.close(inner)


NOT_LINKED = "JIT session error: Symbols not found: [ nowhere ]"


@pytest.mark.parametrize("redirection", ["", ">&2", "2>&1", ">log", ">log 2>&1", ">>log"])
@pytest.mark.parametrize(("status", "severity"), [(1, "error"), (0, "warning")])
def test_the_jobs_output_is_heard_wherever_it_goes(lab, redirection, status, severity):
    lab.write("log", "ImportError: earlier.so: undefined symbol: stale\n")
    script = f'"$@" {redirection}; status=$?; grep -v stale log; exit $status'
    job = lab.run("sh", "-c", script, "sh", *RUN, "sh", "-c", f"echo '{NOT_LINKED}'; exit {status}")
    said = job.stdout + job.stderr
    assert job.returncode == status and f"{severity}[unresolved-symbol]" in said and "stale" not in said


def test_a_real_jit_that_cannot_link(lab, tool):
    lab.write(
        "main.ll", "declare i32 @nowhere()\ndefine i32 @main() {\n%a = call i32 @nowhere()\nret i32 %a }"
    )
    said = lab.run(*RUN, tool("lli-19", "lli"), "main.ll").stderr.partition("symcheck: ")[2]
    assert said.startswith("error[unresolved-symbol]") and "nowhere" in said


def test_it_does_not_advise_itself(lab):
    words = ["sh", "-c", "echo 'RuntimeError: Unknown function f'; exit 1"]
    assert "symcheck run" in lab.ask("explain", stdin=lab.run(*words).stdout).errors[0]["fix"]
    said = lab.run(*RUN, *words).stderr
    assert "error[unresolved-symbol]" in said and "symcheck run" not in said


@pytest.mark.parametrize(
    ("line", "is_told"),
    [
        ("WARNING: a CUDA-enabled jaxlib is not installed. Falling back to cpu.", True),
        ("a.py:1: UserWarning: libcublas.so.12: cannot open shared object file", True),
        ("a.py:1: UserWarning: libjpeg.so.9: cannot open shared object file", False),
        ("a.py:1: UserWarning: could not find ninja, so this is slower", False),
        ("INFO: no backend 'tpu': libtpu.so: cannot open shared object file", False),
    ],
)
def test_a_job_that_ends_well_without_the_gpu(lab, line, is_told):
    job = lab.run(*RUN, "echo", line)
    assert job.returncode == 0 and ("warning[" in job.stderr) == is_told and "error[" not in job.stderr


def test_bytes_keep_their_order_and_a_flood_keeps_its_end(lab):
    source = f"""import os
for number in range(9000): os.write(1 + number % 2, b"%d " % number + bytes([number % 256]) * 1000)
os.write(2, b"\\n{NOT_LINKED}")"""
    plain, under = (
        subprocess.run([*start, sys.executable, "-c", source], stdout=-1, stderr=-2, env=lab.env).stdout
        for start in ((), RUN)
    )
    assert under[: len(plain)] == plain and b"warning[unresolved-symbol]" in under[len(plain) :]


def test_a_reader_that_leaves_ends_the_job(lab):
    said = lab.tool("bash", "-c", '"$@" yes | head -1; echo ${PIPESTATUS[0]}', "bash", *RUN)
    assert said == f"y\n{128 + signal.SIGPIPE}\n"


def test_a_daemon_can_write_after_the_end(lab):
    os.mkfifo(lab / "go")
    words = [*RUN, "sh", "-c", "(read line <go; echo late) & echo early"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, cwd=lab.directory, env=lab.env) as job:
        assert job.wait(20) == 0
        (lab / "go").write_text("\n")
        assert job.stdout.read() == b"early\nlate\n"


def test_a_terminal_stays_the_jobs_own(lab):
    source = (
        "import os; assert os.ttyname(0) == os.ttyname(1) == os.ttyname(2) and os.tcgetpgrp(2) == os.getpid()"
    )
    terminal, inner = pty.openpty()
    words = ["setsid", "--ctty", "--wait", *RUN, sys.executable, "-c", source]
    assert subprocess.run(words, stdin=inner, stdout=inner, stderr=inner, env=lab.env).returncode == 0
    os.close(terminal)
    os.close(inner)


@pytest.mark.parametrize(
    "command",
    [
        "{} timeout 20 head -1 | tr a-z A-Z",
        "{} sh -c 'stty sane <&2; echo; sleep .3' | (read; head -1 /dev/tty | tr a-z A-Z)",
    ],
)
def test_both_ends_of_a_pipeline_can_read_the_terminal(lab, command):
    terminal, inner = pty.openpty()
    script = f"set -m; {command.format(' '.join(map(str, RUN)))} >typed"
    words = ["setsid", "--ctty", "--wait", "bash", "-c", script]
    os.write(terminal, b"hello\n")
    subprocess.run(words, stdin=inner, stdout=inner, stderr=inner, cwd=lab.directory, env=lab.env, timeout=40)
    os.close(terminal)
    os.close(inner)
    assert (lab / "typed").read_text() == "HELLO\n"


@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGKILL])
def test_what_ends_the_group_ends_the_workers(lab, number):
    script = "sleep 60 & sleep .2; echo up; " + ("wait" if number else "kill -- -$$")
    with subprocess.Popen(
        [*RUN, "bash", "-c", script], stdout=subprocess.PIPE, start_new_session=True, env=lab.env
    ) as job:
        job.stdout.readline()
        if number:
            os.killpg(job.pid, number)
        assert job.communicate(timeout=20)[0] == b"" and job.returncode == -(number or signal.SIGTERM)


def test_signals_in_close_succession_all_arrive(lab):
    """The kernel queues these, so the count does not depend on the machine's load."""
    source = COUNTER.replace("SIGINT", "SIGRTMIN")
    with subprocess.Popen([*RUN, sys.executable, "-c", source], stdout=subprocess.PIPE, env=lab.env) as job:
        job.stdout.readline()
        for _ in range(5):
            job.send_signal(signal.SIGRTMIN)
        assert job.wait(40) == 5


@pytest.mark.parametrize("words", [["sh", "-c", "echo ${PYTHONPATH:-src}"], ["sh", "bin/start.sh"]])
def test_a_scripts_default_for_pythonpath_holds(lab, words):
    lab.write("bin/start.sh", '. "$(dirname "$0")/settings.sh"')
    lab.write("bin/settings.sh", "echo ${PYTHONPATH:-src}")
    assert lab.tool(*RUN, *words) == "src\n"


@pytest.mark.parametrize(
    "ending", ["pass", "raise ValueError('bad shard')", "raise RuntimeError('NCCL error')", "exit(1)"]
)
def test_a_library_that_only_asks_about_a_kernel_is_no_finding(lab, caller, ending):
    assert "symcheck" not in python_job(lab, NO_KERNEL, ending).stderr


def test_the_loaders_words_are_explained_with_the_variables_that_env_sets(lab):
    lab.compile("job", "int main() { return f(); }", lab.defining("new/libf.so", "f"))
    lab.defining("old/libf.so", "other")
    job = lab.run(*RUN, "env", "LD_LIBRARY_PATH=old", "./job")
    said, _, explained = job.stderr.partition("\nsymcheck: ")
    assert "undefined symbol: f" in said and "old/libf.so" in explained
