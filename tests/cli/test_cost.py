"""What a command holds does not grow with all that it meets, and it stops when it is told to."""

import os
import signal
import subprocess
import sys
import time
import zipfile

import pytest
from lab import BUILD, MODULE, PYTHON_PACKAGE, RUNTIME, SYMCHECK, Answer


def within(lab, megabytes, *arguments):
    script = f'ulimit -v {megabytes << 10}; exec "$@"'
    return Answer(lab.run("sh", "-c", script, "sh", SYMCHECK, *arguments, "--format", "json"))


def large_libraries(lab, count, size):
    provider = lab.defining("tree/libdep.so", "f")
    module = lab.needing("m.so", "f", "gone", flags=[provider, "-Wl,-rpath,$ORIGIN"])
    paths = [lab.copy(module, f"tree/lib{number}.so") for number in range(count)]
    for path in paths:
        os.truncate(path, size)
    return [provider, *paths]


def test_a_scan_of_more_than_the_address_space_holds(lab):
    large_libraries(lab, 6, 700 << 20)
    assert within(lab, 1200, "scan", "tree").unresolved == ["gone"] * 6


def test_a_fleet_that_is_larger_than_the_memory(lab):
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--arch", "90", "--driver", "580", "-L", RUNTIME)
    text = (lab / "s.json").read_text()
    for number in range(40):
        distinct = text.replace('"working_directory": "', f'"working_directory": "/{number}')
        lab.write(f"fleet/{number}.json", distinct.ljust(12 << 20))
    # A snapshot grows with the JIT runtimes that this machine has.
    answer = within(lab, 33 * max(12, len(text) >> 20), MODULE, "--target", "fleet")
    assert [row["ok"] for row in answer.data["machines"]] == [True] * 40


def test_a_wheel_of_more_than_the_address_space_holds(lab):
    with zipfile.ZipFile(lab / "big.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for path in large_libraries(lab, 6, 100 << 20):
            wheel.write(path, f"p/{path.name}")
    assert within(lab, 450, "scan", "big.whl").unresolved == ["gone"] * 6


def test_files_whose_bytes_were_let_go_give_the_same_findings(lab):
    """Behind 300 others, no file is kept whole."""
    hidden = lab.compile("z/libhidden.so", "static int f(void) { return 1; } int g(void) { return f(); }")
    lab.needing("z/m.so", "f", flags=[hidden, "-Wl,-rpath,$ORIGIN"])
    lab.copy(MODULE, "z/add_one.o")
    lab.write("z/k.ptx", "\ufeff.version 8.8\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n")
    filler = lab.defining("filler.so", "h")
    for number in range(300):
        lab.copy(filler, f"a/lib{number}.so")
    options = [
        "-L",
        lab.archive("r.a", lab.defining("r.o", "_cudaSetDevice")),
        "--arch",
        "90",
        "--driver",
        "12.4",
    ]
    alone, behind = (lab.ask("scan", *paths, *options) for paths in (["z"], ["a", "z"]))
    assert alone.cause("symbol-not-exported") and "ptx-too-new" in alone.codes()
    assert alone.findings == behind.findings


@pytest.mark.parametrize("suffix", ["so", "o"])
def test_each_of_many_modules_in_one_check_gets_its_own_cause(lab, suffix):
    """Each needs a name from a fellow module, and one from a library beside it."""
    module = lab.needing(f"m.{suffix}", "shared", "beside_000", entry="entry_000").read_bytes()
    paths = [lab.write(f"{n}/m.{suffix}", module.replace(b"_000", b"_%03d" % n)) for n in range(600)]
    lab.defining("599/libbeside.so", "beside_599")
    lab.defining("0/libbeside.so", "beside_000")
    fellow = lab.defining("libfellow.so", "shared")
    answer = within(lab, 400, *paths, fellow)
    assert answer.unresolved == [f"beside_{n:03d}" for n in range(600)]
    first, last = (each for each in answer.errors if each["cause_id"] == "provider-nearby")
    assert (first["symbols"], last["symbols"]) == (["beside_000"], ["beside_599"])
    assert str(lab / "599/libbeside.so") in last["fix"]
    assert lab.ask(paths[-1], fellow, "-L", "599/libbeside.so").status == 0


def test_an_installed_library_that_does_not_fit_in_memory_costs_at_most_the_hint(lab):
    module = lab.needing("kernels/m.o", "in_small", "in_none")
    small, large = (
        lab.defining("installed/libsmall.so", "in_small"),
        lab.defining("installed/libbig.so", "in_big"),
    )
    os.truncate(large, 700 << 20)
    lab.write("installed/libcut.so", small.read_bytes()[:-100].replace(b"in_small", b"in_other"))
    lab.env["LD_LIBRARY_PATH"] = str(small.parent)
    answer = within(lab, 400, module)
    assert answer.unresolved == ["in_none", "in_small"] and answer.codes() == {"unresolved-symbol"}
    assert answer.cause("provider-installed")["library"] == str(small)
    answer = within(lab, 400, lab.needing("kernels/n.o", "in_big"))
    assert (answer.unresolved, answer.codes()) == (["in_big"], {"unresolved-symbol"})


def test_a_kept_target_does_not_grow(lab):
    files = [lab.copy(MODULE, f"{number}.o") for number in range(50)]
    peaks = lab.tool(BUILD / "tests/kept-target", 20000, *files, CUTE_DSL_LIBS=RUNTIME).split()
    assert int(peaks[-1]) - int(peaks[2]) < 10


HUNG_DRIVER = """
int cuInit(int flags) { dprintf(creat("started", 0600), "%d", getpid()); return sleep(100); }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }"""


@pytest.mark.parametrize(
    "command",
    [
        [SYMCHECK, "snapshot", "--timeout", "100", "-o", "s.json"],
        [sys.executable, "-c", "import symcheck; symcheck.snapshot('s.json', timeout=100)"],
    ],
    ids=["command", "python"],
)
def test_ctrl_c_ends_a_probe_and_leaves_nothing(lab, command):
    lab.compile("driver/libcuda.so.1", HUNG_DRIVER)
    variables = {"LD_LIBRARY_PATH": "driver", "PYTHONPATH": str(PYTHON_PACKAGE), "TMPDIR": str(lab.directory)}
    process = subprocess.Popen(
        command,
        cwd=lab.directory,
        env=lab.env | variables,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (lab / "started").exists() or not (probe := (lab / "started").read_text()):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == -signal.SIGINT
    deadline = time.monotonic() + 30
    # A process that has ended has no program, even before it is reaped.
    while os.path.exists(f"/proc/{probe}/exe"):
        assert time.monotonic() < deadline
    assert sorted(os.listdir(lab.directory)) == ["driver", "started"]


def test_one_process_links_all_the_objects_of_a_scan(lab, tool):
    for number in range(20):
        lab.needing(f"many/{number}.o", "puts", entry=f"entry{number}")
    lab.tool(tool("strace"), "-f", "-e", "trace=clone,clone3,fork", "-o", "calls", SYMCHECK, "scan", "many")
    assert (lab / "calls").read_text().count("flags=CLONE_CHILD_CLEARTID|CLONE_CHILD_SETTID|SIGCHLD") == 1
