"""symcheck beside its peers, in one run: `meson test -C build --benchmark`, or run.py [PART...].

Commands take turns, and each figure is a median of wall time with a warm page cache. A part whose real
packages are missing says so; tests/run.sh --all installs them.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from lab import BUILD, CACHE, MODULE, PYTHON_PACKAGE, ROOT, RUNTIME, SYMCHECK, Lab, find_tool, site_of
from ldd_survey import shared_objects

PACKAGES = CACHE / "packages"
RELEASE = "5c1d2d6"


class Missing(Exception):
    pass


def package(name):
    if not (PACKAGES / name).exists():
        raise Missing(name)
    return (PACKAGES / name).resolve()


def peer(*names):
    if not find_tool(*names):
        raise Missing(names[0])
    return find_tool(*names)


def medians(lab, commands, runs, statuses=None):
    """Milliseconds for each command. The first round warms up and confirms the exit statuses."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, "/dev/null", os.O_WRONLY, 0) for descriptor in (1, 2)]
    times = [[] for _ in commands]
    for _ in range(runs + 1):
        for command, own, expected in zip(commands, times, statuses or [0] * len(commands), strict=True):
            words, start = list(map(str, command)), time.perf_counter()
            _, status = os.waitpid(os.posix_spawnp(words[0], words, lab.env, file_actions=quiet), 0)
            own.append((time.perf_counter() - start) * 1000)
            assert expected is None or os.waitstatus_to_exitcode(status) == expected, words
    return [statistics.median(own[1:]) for own in times]


def versus(lab, title, ours, name, theirs, target, runs=40, statuses=None):
    # A copy, as the peers are installed ones: the linker's own output lies in the page cache in small pieces.
    command = shutil.copy(SYMCHECK, lab / "symcheck")
    own, other = medians(lab, [[command, *ours], theirs], runs, statuses)
    print(f"{title}: {own:.1f} ms; {name} {other:.1f} ms; {other / own:.1f} times faster (target {target})")


def exported(lab, version):
    environment = package(f"dsl-{version}")
    lab.tool(
        environment / "bin/python",
        ROOT / "fixtures/dsl/add_one.py",
        version,
        CUTE_DSL_ARCH="sm_90a",
        CUTE_DSL_LIBS="",
    )
    site = site_of(environment)
    return lab / version, sorted(site.glob("nvidia_cutlass_dsl/**/lib/libcute_dsl_runtime.so"))[-1], site


def check_beside_jitlink(lab, title, module, entry, libraries):
    lab.env["CUTE_DSL_LIBS"] = str(libraries[0])
    jitlink = [
        peer("llvm-jitlink-19", "llvm-jitlink"),
        "-noexec",
        f"-entry={entry}",
        *[f"-preload={path}" for path in libraries],
        module,
    ]
    versus(lab, f"check {title}", [module, "--entry", entry], "llvm-jitlink -noexec", jitlink, 5, 100)
    first, resolve, _, linked = lab.tool(BUILD / "tests/in-process", module).split()
    print(
        f"  in process: resolve {resolve} us (target 100), the first time {first} us; "
        f"with the ORC link {linked} us"
    )


def check(lab):
    check_beside_jitlink(lab, "the fixture", MODULE, "add_one", [RUNTIME])
    for version in ("4.5.2", "4.9.0"):
        directory, runtime, site = exported(lab, version)
        lab.env["VIRTUAL_ENV"] = str(package(f"dsl-{version}"))
        ffi = [runtime, site / "tvm_ffi/lib/libtvm_ffi.so"]
        check_beside_jitlink(
            lab, f"DSL {version}, tvm-ffi export", directory / "add_one.o", "__tvm_ffi_add_one", ffi
        )
        check_beside_jitlink(
            lab, f"DSL {version}, C export", directory / "add_one_c.o", "add_one_cuda_init", [runtime]
        )


def undefined(lab):
    directory, _, site = exported(lab, "4.5.2")
    inputs = [directory / "add_one.o", "/lib/x86_64-linux-gnu/libz.so.1", site / "tvm_ffi/lib/libtvm_ffi.so"]
    lab.env |= {"CUTE_DSL_LIBS": inputs[1], "VIRTUAL_ENV": str(package("dsl-4.5.2"))}
    for linker in (peer("mold"), peer("ld.lld-19", "ld.lld")):
        theirs = [linker, "-shared", "--no-undefined", *inputs, "-o", lab / "out.so"]
        versus(
            lab,
            "twelve undefined symbols, with a checked fix",
            inputs[:1],
            Path(linker).name,
            theirs,
            2,
            100,
            [1, 1],
        )


def libraries(lab):
    llvm = sorted(Path("/usr/lib").glob("*/libLLVM.so.19*"))[:1]
    for library in [*llvm, site_of(package("torch")) / "torch/lib/libtorch_cuda.so"]:
        versus(lab, library.name, [library], "ldd -r", ["ldd", "-r", library], 5, 20)


def images(lab):
    library = site_of(package("torch")) / "torch/lib/libtorch_cuda.so"
    ours = [library, "--arch", "sm_90", "--driver", "13.0", "--format", "json"]
    versus(
        lab,
        f"the images of {library.name}, judged",
        ours,
        "cuobjdump -lelf",
        [peer("cuobjdump"), "-lelf", library],
        100,
        3,
    )


def scan(lab):
    site = site_of(package("torch"))
    paths = lab.write("paths", "\n".join(map(str, shared_objects([site]))))
    ldd = ["xargs", "-a", paths, "-n", "1", "-P", len(os.sched_getaffinity(0)), "ldd", "-r"]
    versus(
        lab,
        f"scan of {len(paths.read_text().split())} shared objects with torch",
        ["scan", site],
        "ldd -r",
        ldd,
        20,
        5,
        [0, None],
    )
    limit = next(
        size
        for size in range(16, 1024, 8)
        if lab.run("sh", "-c", f'ulimit -d {size << 10}; exec "$@"', "sh", SYMCHECK, "scan", site).returncode
        == 0
    )
    print(f"  it runs with its heap and stacks limited to {limit} MB (target 200)")


def scaled(lab, symbols, count):
    directory, share = f"{symbols}-{count}", symbols // count
    for number in range(count):
        text = "".join(
            f".globl s{index}\ns{index}: ret\n" for index in range(number * share, (number + 1) * share)
        )
        lab.compile(f"{directory}/lib{number}.so", text, "-nostdlib", language="assembler")
    calls = "".join(f"call s{index}@PLT\n" for index in range(symbols))
    module = lab.compile(f"{directory}.o", f".globl entry\nentry:\n{calls}", language="assembler")
    return [SYMCHECK, module, lab / directory]


def scaling(lab):
    base, symbols, more = medians(
        lab, [scaled(lab, 20000, 50), scaled(lab, 200000, 50), scaled(lab, 20000, 500)], 7
    )
    print(
        f"20,000 symbols from 50 libraries: {base:.0f} ms; "
        f"ten times the symbols cost {symbols / base:.1f} times as much, "
        f"ten times the libraries {more / base:.1f} (target 12)"
    )


def doctor(lab):
    for version in ("4.5.2", "4.9.0"):
        environment = package(f"dsl-{version}")
        versus(
            lab,
            f"doctor on DSL {version}",
            ["doctor", "--no-probe", "--prefix", environment],
            "import cutlass",
            [environment / "bin/python", "-c", "import cutlass"],
            1,
            7,
        )


def fleet(lab):
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--driver", "13.0", "--arch", "90", "-L", RUNTIME)
    text = (lab / "s.json").read_text()
    for kinds in (4, 1000):
        figures = []
        for count in (100, 1000):
            names = [f"{kinds}-{count}/{number}.json" for number in range(count)]
            for number, name in enumerate(names):
                lab.write(
                    name,
                    text.replace('"hostname": "', f'"hostname": "{number}').replace(
                        '"working_directory": "', f'"working_directory": "/{number % kinds}'
                    ),
                )
            figures.append(
                medians(
                    lab,
                    [
                        [SYMCHECK, MODULE, "--target", (lab / names[0]).parent],
                        ["cat", *map(lab.__truediv__, names)],
                    ],
                    3,
                )
            )
            subprocess.run(["rm", "-r", (lab / names[0]).parent], check=True)
        (small, small_read), (large, large_read) = figures
        print(
            f"1,000 snapshots of {len(text) >> 10} KiB, of {kinds} kinds: {large:.0f} ms, "
            f"{large / small:.1f} times 100; cat {large_read:.0f} ms, {large_read / small_read:.1f} times 100"
        )


def released_command():
    """The first release, built once from this repository's history."""
    directory = CACHE / f"release-{RELEASE}"
    if not (directory / "build/symcheck").exists():
        directory.mkdir(exist_ok=True)
        script = f'git -C "$0" archive {RELEASE} | tar x && meson setup build && ninja -C build symcheck'
        subprocess.run(["sh", "-c", script, ROOT], cwd=directory, check=True, stdout=subprocess.DEVNULL)
    return directory / "build/symcheck"


def released(lab):
    commands = [shutil.copy(SYMCHECK, lab / "new"), shutil.copy(released_command(), lab / "old")]
    directory, runtime, _ = exported(lab, "4.9.0")
    lines = (f"step {number}: loss {1 / number:.6f}, 2048 tokens a second\n" for number in range(1, 400_000))
    jobs = {
        "check of a DSL module": ([directory / "add_one_c.o", "-L", runtime], 200),
        "explain of a healthy log": (["explain", lab.write("job.log", "".join(lines))], 5),
        "scan of torch": (["scan", package("torch")], 11),
        "scan of vLLM": (["scan", package("vllm")], 11),
        "scan of vLLM for sm_90": (["scan", package("vllm"), "--arch", "90", "--driver", "580.95.05"], 7),
    }
    for title, (arguments, runs) in jobs.items():
        new, old = medians(lab, [[command, *arguments] for command in commands], runs, [None, None])
        print(f"{title}: {new:.1f} ms; the first release {old:.1f} ms; {new / old:.2f} times as long")


def gate(lab):
    environment = package("vllm")
    ours = ["doctor", environment, "--arch", "90", "--driver", "580.95.05"]
    versus(
        lab,
        "doctor on vLLM for sm_90",
        ours,
        "import torch",
        [environment / "bin/python", "-c", "import torch"],
        2,
        5,
        [1, 0],
    )


def failing(lab):
    for name, callee in {"pass": "puts", "fail": "gone"}.items():
        for number in range(500):
            if number < 10:
                lab.needing(f"{name}/{number}/m.so", callee)
            else:
                lab.copy(lab / f"{name}/{number % 10}/m.so", f"{name}/{number}/m.so")
    passing, failed = medians(lab, [[SYMCHECK, "scan", lab / name] for name in ("pass", "fail")], 5, [0, 1])
    peak = lab.run(peer("time"), "-f", "%M", SYMCHECK, "scan", "fail").stderr.split()[-1]
    print(
        f"500 modules: {passing:.0f} ms if they pass; {failed:.0f} ms and {int(peak) >> 10} MB if they fail"
    )


def lljit(lab):
    module = lab.needing("m.o", "puts", "getpid")
    stock, guarded = map(float, lab.tool(BUILD / "tests/lljit-runner", "time", "", module).split())
    print(f"add and look up: {stock:.1f} us in a stock LLJIT, {guarded / stock - 1:+.1%} with the guard")


NUMBA = """
import time, numpy
from numba import njit
from symcheck._guards import llvmlite
spent = [0.0]
def timed(arguments, work=llvmlite._before_link):
    start = time.perf_counter()
    work(arguments)
    spent[0] += time.perf_counter() - start
llvmlite._before_link = timed
__import__("symcheck").install()
njit(lambda: 1)()
spent[0], start = 0, time.perf_counter()
for _ in range(10):
    njit(lambda n: numpy.sin(numpy.arange(n)).sum())(3), njit(lambda a, b: a * b + 1)(2, 3)
print(f"{spent[0] / (time.perf_counter() - start):.1%}")
"""


def other_guards(lab):
    python = package("numba") / "bin/python"
    print(
        "the guard's share of a Numba compile:",
        lab.tool(python, "-c", NUMBA, PYTHONPATH=PYTHON_PACKAGE),
        end="",
    )
    paths = (lab / "nothing", PYTHON_PACKAGE / "symcheck/_boot")
    plain, guarded = medians(
        lab, [["env", f"PYTHONPATH={path}", python, "-c", "pass"] for path in paths], 100
    )
    print(f"the start of Python: {plain:.1f} ms; {guarded / plain - 1:+.1%} with the guards")


def guard(lab):
    script = Path(__file__).resolve().with_name("guard.py")
    for version in ("4.5.2", "4.9.0"):
        variables = {"CUTE_DSL_ARCH": "sm_90a", "PYTHONPATH": f"{PYTHON_PACKAGE}:{ROOT / 'fixtures/dsl'}"}
        print(
            f"the guard in DSL {version}:",
            lab.tool(package(f"dsl-{version}") / "bin/python", script, **variables),
            end="",
        )


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    parts = [check, undefined, libraries, images, scan, scaling, failing, doctor, gate, fleet, released]
    for part in (*parts, lljit, guard, other_guards):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    part(Lab(scratch))
                except Missing as missing:
                    print(f"{part.__name__}: left out, since {missing} is not installed")
