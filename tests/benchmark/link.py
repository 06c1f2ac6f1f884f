"""A check with its ORC link beside llvm-jitlink 22, and --no-link beside llvm-nm: link.py [PATTERN].

Commands take turns, and each figure is a median in milliseconds of wall time, with CPU time in brackets.
The objects are the system's static libraries after `ld -r`; PATTERN picks some of them.
"""

import fnmatch
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import static_libraries
from lab import BUILD, CACHE, PYTHON_PACKAGE, ROOT, SYMCHECK, Lab, find_tool, site_of

sys.path.insert(0, str(PYTHON_PACKAGE))
import symcheck

BITCODE = Path("/usr/lib/postgresql/15/lib/bitcode/postgres/utils/adt")
SHOWN = ["libsqlite3", "libcrypto", "libicudata"]


def medians(lab, commands, runs):
    """Wall and CPU time of each command. None if one of them fails."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, "/dev/null", os.O_WRONLY, 0) for descriptor in (1, 2)]
    times = [[] for _ in commands]
    for _ in range(runs + 1):
        for command, own in zip(commands, times, strict=True):
            words, start = list(map(str, command)), time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(words[0], words, lab.env, file_actions=quiet), 0)
            own.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime))
            if status:
                return None
    return [[1000 * statistics.median(kind) for kind in zip(*own[1:], strict=True)] for own in times]


def through_apis(lab, module, libs, runs, no_link=False):
    variables = {"NO_LINK": 1} if no_link else {}
    in_c = lab.tool(BUILD / "tests/timed-checks", runs + 1, module, libs, **variables).split()[1:]
    in_python = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        assert symcheck.check(module, libs=libs.split(":") if libs else [], no_link=no_link)
        in_python.append(1000 * (time.perf_counter() - start))
    return [statistics.median(map(float, in_c)), statistics.median(in_python[1:])]


def measure(lab, module, libraries, runs, entry=None):
    """Wall and CPU time of both commands, and the wall time of the APIs. None unless both accept it."""
    libs = ":".join(map(str, libraries))
    names = lab.tool("nm", "-g", "--defined-only", "-j", module).split()
    if not names:
        return None
    preloads = [f"-preload={path}" for path in libraries]
    jitlink = [find_tool("llvm-jitlink-22"), "-noexec", f"-entry={entry or names[0]}", *preloads, module]
    # A static linker takes these two from crtbegin.o and libc_nonshared.a, and llvm-jitlink has neither.
    if {"atexit", "__dso_handle"} & set(lab.tool("nm", "-uj", module).split()):
        jitlink.append(lab.compile("support.o", "void *__dso_handle; int atexit() { return 0; }"))
    both = medians(lab, [[lab / "symcheck", module, *["-L", libs] * bool(libs)], jitlink], runs)
    return both and [*both[0], *both[1], *through_apis(lab, module, libs, runs)]


def row(title, figures):
    ours, our_cpu, theirs, their_cpu, in_c, in_python = figures
    print(
        f"| {title} | {ours:.1f} ({our_cpu:.1f}) | {theirs:.1f} ({their_cpu:.1f}) "
        f"| {theirs / ours:.1f} ({their_cpu / our_cpu:.1f}) | {in_c:.1f} | {in_python:.1f} |",
        flush=True,
    )


def libraries(lab, pattern):
    rows = {}
    for archive in static_libraries.archives():
        module = fnmatch.fnmatch(archive.stem, pattern) and static_libraries.merged(lab, archive)
        figures = module and measure(lab, module, static_libraries.dependencies(lab, archive), 3)
        if figures:
            rows[f"{archive.stem}, {module.stat().st_size / 1e6:.1f} MB"] = figures
        if module:
            module.unlink()
    closest = min(rows, key=lambda title: rows[title][2] / rows[title][0])
    for title, figures in rows.items():
        if title.split(",")[0] in SHOWN or title == closest or pattern != "*":
            row(title + ", the closest" * (title == closest), figures)
    row(f"All {len(rows)} that both accept", [sum(column) for column in zip(*rows.values(), strict=True)])


def dsl_export(lab):
    environment = CACHE / "packages/dsl-4.9.0"
    if not environment.exists():
        return print("| A DSL export: dsl-4.9.0 is not installed |")
    lab.tool(
        environment / "bin/python", ROOT / "fixtures/dsl/add_one.py", lab.directory, CUTE_DSL_ARCH="sm_90a"
    )
    site = site_of(environment)
    runtime = sorted(site.glob("nvidia_cutlass_dsl/**/lib/libcute_dsl_runtime.so"))[-1]
    ffi = [runtime, site / "tvm_ffi/lib/libtvm_ffi.so"]
    return row("A DSL export", measure(lab, lab / "add_one.o", ffi, 60, "__tvm_ffi_add_one"))


def bitcode(lab):
    if not BITCODE.exists():
        return print("| Bitcode: postgresql-15 is not installed |")
    module, host = lab / "adt.bc", "/usr/lib/postgresql/15/bin/postgres"
    lab.tool(find_tool("llvm-link-19"), *sorted(BITCODE.glob("*.bc")), "-o", module)
    commands = [[lab / "symcheck", module, "-L", host, "--no-link"], [find_tool("llvm-nm-22"), "-u", module]]
    ours, theirs = medians(lab, commands, 9)
    title = f"Bitcode of {module.stat().st_size / 1e6:.1f} MB with `--no-link`, beside `llvm-nm -u`"
    return row(title, [*ours, *theirs, *through_apis(lab, module, host, 5, no_link=True)])


def main(pattern="*"):
    with tempfile.TemporaryDirectory() as directory:
        lab = Lab(directory)
        # A copy, as the peers are: a linker's output lies in the page cache in small pieces.
        shutil.copy(SYMCHECK, lab / "symcheck")
        print("| Module | symcheck | llvm-jitlink 22 | Times as fast | C API | Python API |\n|" + "---|" * 6)
        libraries(lab, pattern)
        if pattern == "*":
            dsl_export(lab)
            bitcode(lab)


if __name__ == "__main__":
    main(*sys.argv[1:])
