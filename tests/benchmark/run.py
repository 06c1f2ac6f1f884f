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

from archives import tar_of
from lab import BUILD, CACHE, MODULE, PYTHON_PACKAGE, ROOT, RUNTIME, SYMCHECK, Lab, find_tool, site_of
from ldd_survey import shared_objects
from random_packages import SUFFIX, Binaries
from real_images import with_umoci

PACKAGES = CACHE / "packages"
RELEASE = "616dd75"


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


def peak(lab, *command):
    """The most resident megabytes, with the pages of mapped files."""
    timed = [peer("time"), "-o", lab / "peak", "-f", "%M", *command]
    subprocess.run(timed, env=lab.env, stdout=subprocess.DEVNULL, check=False)
    return int((lab / "peak").read_text().split()[-1]) >> 10


def versus(lab, title, ours, name, theirs, runs=40, statuses=None):
    # A copy, as the peers are installed ones: the linker's own output lies in the page cache in small pieces.
    command = shutil.copy(SYMCHECK, lab / "symcheck")
    own, other = medians(lab, [[command, *ours], theirs], runs, statuses)
    print(f"{title}: {own:.1f} ms; {name} {other:.1f} ms; {other / own:.1f} times faster")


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
        peer("llvm-jitlink-22", "llvm-jitlink"),
        "-noexec",
        f"-entry={entry}",
        *[f"-preload={path}" for path in libraries],
        module,
    ]
    versus(lab, f"check {title}", [module, "--entry", entry], "llvm-jitlink -noexec", jitlink, 100)
    first, resolve, _, linked = lab.tool(BUILD / "tests/in-process", module).split()
    print(f"  in process: resolve {resolve} us, the first time {first} us; with the ORC link {linked} us")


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
            100,
            [1, 1],
        )


def libraries(lab):
    llvm = sorted(Path("/usr/lib").glob("*/libLLVM.so.19*"))[:1]
    for library in [*llvm, site_of(package("torch")) / "torch/lib/libtorch_cuda.so"]:
        versus(lab, library.name, [library], "ldd -r", ["ldd", "-r", library], 20)


def images(lab):
    library = site_of(package("torch")) / "torch/lib/libtorch_cuda.so"
    ours = [library, "--arch", "sm_90", "--driver", "13.0", "--format", "json"]
    versus(
        lab,
        f"the images of {library.name}, judged",
        ours,
        "cuobjdump -lelf",
        [peer("cuobjdump"), "-lelf", library],
        3,
    )


def scan(lab):
    for name in ("torch", "vllm"):
        site = site_of(package(name))
        paths = lab.write("paths", "\n".join(map(str, shared_objects([site]))))
        ldd = ["xargs", "-a", paths, "-n", "1", "-P", len(os.sched_getaffinity(0)), "ldd", "-r"]
        ours = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", SYMCHECK, "scan", site]
        assert "limit-exceeded" not in lab.run(*ours).stdout
        own, other = medians(lab, [ours, ldd], 5, [None, None])
        print(
            f"scan of {len(paths.read_text().split())} shared objects with {name}, in 2 GB of address space: "
            f"{own:.0f} ms, {peak(lab, *ours)} MB; ldd -r {other:.0f} ms; {other / own:.1f} times faster"
        )


def nodes(lab):
    gpus = ["Tesla V100", "Tesla T4", "NVIDIA A100", "NVIDIA L4", "NVIDIA H100", "NVIDIA B200"]
    drivers = ["535.183.01", "550.90.07", "570.86.15", "580.95.05", "590.48.01"]
    rows = (f"n{number}, {gpus[number % 6]}, {drivers[number % 5]}\n" for number in range(1000))
    return lab.write("nodes.csv", "host, name, driver_version\n" + "".join(rows))


def walk(lab):
    environment, machine = package("vllm"), ["--arch", "90", "--driver", "580.95.05"]
    commands = {
        "find": ["find", environment],
        "scan": [SYMCHECK, "scan", environment],
        "scan for one GPU": [SYMCHECK, "scan", environment, *machine],
        "supports": [SYMCHECK, "supports", environment],
        "scan for 1,000 nodes of 30 kinds": [SYMCHECK, "scan", environment, "--target", nodes(lab)],
    }
    times = medians(lab, commands.values(), 7, [0, 0, 0, 0, 1])
    for (name, command), taken in zip(commands.items(), times, strict=True):
        print(f"{name}, on vLLM: {taken:.0f} ms, {taken / times[0]:.2f} times find, {peak(lab, *command)} MB")


def packages(lab):
    """Each imports the one before it."""
    binaries = Binaries(lab)
    for kind, period in {"sound": 0, "one in ten broken": 10}.items():
        for count in (300, 3000):
            prefix = f"{period}-{count}"
            lab.link(f"{prefix}/bin/python", sys.executable)
            for number in range(count):
                earlier = [f"p{number - 1}"] * bool(number)
                core = binaries.built[f"_core{SUFFIX}", bool(period) and number % period == 0]
                start = "from . import _core\n" + "".join(f"import {name}\n" for name in earlier)
                files = {f"p{number}/__init__.py": start, f"p{number}/_core{SUFFIX}": core}
                lab.install(f"p{number}", "1", files, prefix, earlier, f"python3.{sys.version_info.minor}")
        commands = [[SYMCHECK, "scan", lab / f"{period}-{count}"] for count in (300, 3000)]
        few, many = medians(lab, commands, 7, [bool(period)] * 2)
        print(
            f"scan of 300 packages, {kind}: {few:.0f} ms; ten times as many cost {many / few:.1f} times that"
        )


def empty_files(lab):
    layer = tar_of({f"data/{number // 1000}/{number}": b"" for number in range(300_000)})
    image = with_umoci(lab, [package("debian") / "root.tar", lab.write("empty.tar", layer)])
    print(f"an image with 300,000 empty files: {peak(lab, SYMCHECK, 'scan', image)} MB")


def stack(lab):
    arguments = [package("torch"), "--arch", "H100", "--driver", "580.95.05"]
    doctor, scan = medians(lab, [[SYMCHECK, command, *arguments] for command in ("doctor", "scan")], 11)
    lines = len(lab.tool(SYMCHECK, "doctor", *arguments).splitlines())
    print(f"doctor on torch: {lines} lines, {doctor:.0f} ms; scan {scan:.0f} ms; {doctor / scan:.2f} times")


def explain(lab):
    line = "step {}: loss 0.123456, 2048 tokens a second\n"
    for kind, text in {
        "short lines": "".join(map(line.format, range(400_000))),
        "one line": "Symbols not found undefined symbol " * 600_000,
        "failures": "".join(
            f"ImportError: /absent/m{n}.so: undefined symbol: f{n}\n" for n in range(300_000)
        ),
    }.items():
        commands = [[SYMCHECK, "explain", lab.write(f"{times}.log", text * times)] for times in (1, 10)]
        small, large = medians(lab, commands, 3, [None, None])
        print(
            f"explain, {len(text) >> 20} MB of {kind}: {small:.0f} ms; "
            f"ten times that costs {large / small:.1f} times as much, and {peak(lab, *commands[1])} MB"
        )


def kept(lab):
    files = [lab.copy(MODULE, f"{number}.o") for number in range(1000)]
    peaks = lab.tool(BUILD / "tests/kept-target", 1_000_000, *files, CUTE_DSL_LIBS=RUNTIME, timeout=1800)
    print(f"a kept target, in MB after each 100,000 checks from four threads: {peaks}")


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
        f"ten times the libraries {more / base:.1f}"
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
            paths = [lab / name for name in names]
            commands = [
                [SYMCHECK, MODULE, "--target", paths[0].parent],
                [BUILD / "tests/parse-snapshots", *paths],
            ]
            figures.append(medians(lab, commands, 3 if count == 100 else 1))
            megabytes = peak(lab, *commands[0])
            subprocess.run(["rm", "-r", (lab / names[0]).parent], check=True)
        (small, _), (large, parsing) = figures
        print(
            f"1,000 snapshots of {len(text) >> 10} KiB, of {kinds} kinds: {large:.0f} ms, {megabytes} MB, "
            f"{large / small:.1f} times 100; {large / parsing:.2f} times the {parsing:.0f} ms of parsing them"
        )


def released_command():
    """The last release, built once from this repository's history."""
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
        print(f"{title}: {new:.1f} ms; the last release {old:.1f} ms; {new / old:.2f} times as long")


def gate(lab):
    environment = package("vllm")
    ours = ["doctor", environment, "--arch", "90", "--driver", "580.95.05"]
    versus(
        lab,
        "doctor on vLLM for sm_90",
        ours,
        "import torch",
        [environment / "bin/python", "-c", "import torch"],
        5,
    )


def fix(lab):
    """torchvision is for a later torch. The first round warms uv's cache."""
    lab.env = dict(os.environ)
    uv, environment = peer("uv"), lab / "env"
    lab.tool(uv, "venv", "--python", sys.executable, environment)
    lab.tool(uv, "pip", "install", "--python", environment, "torch==2.6.0", "torchvision==0.21.0")
    install = [uv, "pip", "install", "--python", environment]
    for title, options in {"as fix prints it": [], "with --no-deps": ["--no-deps"]}.items():
        commands = [
            [*install, "--no-deps", "torchvision==0.22.1"],
            [SYMCHECK, "fix", environment, "--no-probe"],
            [*install, *options, "torchvision==0.21.0"],
            [SYMCHECK, "scan", environment],
        ]
        _, fixing, installing, scanning = medians(lab, commands, 7)
        print(
            f"fix: {fixing:.0f} ms; the right install, {title}, {installing:.0f} ms, and a scan "
            f"{scanning:.0f} ms; {fixing / (installing + scanning):.1f} times as long"
        )


def run(lab):
    for title, job in {"a program": ["true"], "a Python": [sys.executable, "-c", "pass"]}.items():
        plain, under = medians(lab, [job, [SYMCHECK, "run", "--", *job]], 100)
        print(f"run adds {under - plain:.1f} ms to the {plain:.1f} ms of {title} that does nothing")


def failing(lab):
    """Each module has a folder, a name and a missing symbol of its own, as in a JIT's cache."""
    for suffix in ("so", "o"):
        for name, callee in {"pass": "puts", "fail": "gone_00000"}.items():
            data = lab.needing(f"m.{suffix}", callee, entry="entry_00000").read_bytes()
            for count in (500, 5000):
                for number in range(count):
                    lab.write(
                        f"{name}-{count}-{suffix}/{number}/m.{suffix}",
                        data.replace(b"_00000", b"_%05d" % number),
                    )
        for command in ("scan", "check"):
            commands = []
            for name in ("pass-500", "fail-500", "pass-5000", "fail-5000"):
                folder = lab / f"{name}-{suffix}"
                commands.append(
                    [SYMCHECK, command, *([folder] if command == "scan" else folder.glob("*/m.*"))]
                )
            passing, failed, more_passing, more_failed = medians(lab, commands, 3, [0, 1, 0, 1])
            print(
                f"{command} of 500 .{suffix} files: {passing:.0f} ms if they pass; {failed:.0f} ms and "
                f"{peak(lab, *commands[1])} MB if they fail; ten times as many cost "
                f"{more_passing / passing:.1f} and {more_failed / failed:.1f} times as much"
            )


def lljit(lab):
    module = lab.needing("m.o", "puts", "getpid")
    stock, guarded = map(float, lab.tool(BUILD / "tests/lljit-runner", "time", "", module).split())
    print(f"add and look up: {stock:.1f} us in a stock LLJIT, {guarded / stock - 1:+.1%} with the guard")
    modules = [lab.needing(f"{n}.o", *(f"gone_{i}" for i in range(n)), flags=["-O0"]) for n in (2000, 20000)]
    commands = [[BUILD / "tests/lljit-runner", "guard", "", each] for each in modules]
    few, many = medians(lab, commands, 5, [255, 255])
    print(f"a guarded lookup that misses 20,000 names: {many:.0f} ms, {many / few:.1f} times 2,000")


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
    parts = [
        check,
        undefined,
        libraries,
        images,
        scan,
        walk,
        packages,
        empty_files,
        stack,
        scaling,
        failing,
        kept,
        explain,
        doctor,
        gate,
        fix,
        run,
    ]
    for part in (*parts, fleet, released, lljit, guard, other_guards):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    part(Lab(scratch))
                except Missing as missing:
                    print(f"{part.__name__}: left out, since {missing} is not installed")
