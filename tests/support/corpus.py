"""Runs small programs as a shared library, in a stock LLJIT, in a guarded one and under symcheck_load.

`python corpus.py` runs every build of every program, and prints the counts.
"""

import collections
import concurrent.futures
import itertools
import os
import tempfile
from pathlib import Path

from lab import BUILD, LOAD_AND_CALL, Lab, find_tool, system_library

PROGRAMS = Path(__file__).resolve().parents[1] / "corpus"
RUNNER = BUILD / "tests/lljit-runner"
COMPILERS = {
    ".c": ["gcc", "clang-19"],
    ".cpp": ["g++", "clang++-19"],
    ".f90": ["gfortran"],
    ".rs": ["rustc"],
}
LEVELS = ["0", "2", "s"]
# The same code model, for gcc and clang and for rustc.
MODELS = {
    "pic": ("-fPIC", "-Crelocation-model=pic"),
    "pie": ("-fPIE", "-Crelocation-model=pie"),
    "no-plt": ("-fPIC -fno-plt -fcommon -ffunction-sections -fdata-sections -g", "-g"),
    "large": ("-fPIC -mcmodel=large", "-Ccode-model=large"),
    "no-pic": ("-fno-pic", "-Crelocation-model=static"),
}
Build = collections.namedtuple("Build", "source compiler level model")
Outcome = collections.namedtuple("Outcome", "library stock guarded loaded refusal")


def builds(levels=LEVELS, models=MODELS):
    return [
        Build(source, *choice)
        for source in sorted(PROGRAMS.iterdir())
        for choice in itertools.product(COMPILERS[source.suffix], levels, models)
    ]


def compile_object(lab, build, model, name):
    compiler = find_tool(build.compiler)
    if build.compiler == "rustc":
        flags = [
            "--crate-type=lib",
            "--emit=obj",
            "-Cpanic=abort",
            "--edition=2021",
            f"-Copt-level={build.level}",
        ]
        lab.tool(compiler, *flags, *MODELS[model][1].split(), build.source, "-o", name, HOME=Path.home())
    else:
        lab.tool(compiler, "-c", f"-O{build.level}", *MODELS[model][0].split(), build.source, "-o", name)


def behaviour(process):
    return process.returncode, process.stdout


def run(lab, build):
    # Code for a program cannot always go into a library, so the library is always built from PIC.
    compile_object(lab, build, "pic", "pic.o")
    compile_object(lab, build, build.model, "module.o")
    runtime = system_library("libgfortran.so.5") if build.compiler == "gfortran" else ""
    lab.tool("g++", "-shared", "pic.o", *filter(None, [runtime]), "-o", "module.so")
    lab.compile("host", "int entry(void); int main(void) { return entry(); }", lab / "module.so")
    answer = lab.ask("module.o", *(["-L", runtime] if runtime else []))
    loaded = (
        behaviour(lab.run(LOAD_AND_CALL, runtime, "module.o", ENTRY="entry")) if answer.status == 0 else None
    )
    return Outcome(
        behaviour(lab.run(lab / "host")),
        behaviour(lab.run(RUNNER, "stock", "", "module.o", LD_PRELOAD=runtime)),
        [
            behaviour(lab.run(RUNNER, mode, "", "module.o", LD_PRELOAD=runtime))
            for mode in ("guard", "c-guard")
        ],
        loaded,
        answer.findings[0]["cause_id"] if answer.status else None,
    )


def disagreements(outcome):
    found = []
    if outcome.library[0] != 42:
        found.append("the shared library does not work")
    if outcome.stock == outcome.library and outcome.guarded != [outcome.stock] * 2:
        found.append("the guard changes a working program")
    if not outcome.refusal and outcome.loaded != outcome.library:
        found.append("the check passes, and the load differs from the shared library")
    return found


def run_apart(build):
    with tempfile.TemporaryDirectory() as directory:
        return run(Lab(directory), build)


def main():
    chosen = [build for build in builds() if find_tool(build.compiler)]
    counts = collections.Counter(builds=len(chosen), disagreements=0)
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for build, outcome in zip(chosen, pool.map(run_apart, chosen), strict=True):
            counts["work in a stock LLJIT"] += outcome.stock == outcome.library
            counts[f"refused, {build.model}: {outcome.refusal}" if outcome.refusal else "pass the check"] += 1
            for problem in disagreements(outcome):
                counts["disagreements"] += 1
                print(build.source.name, *build[1:], problem, outcome, flush=True)
    for name, count in counts.items():
        print(f"{count:5} {name}")
    return counts["disagreements"] != 0


if __name__ == "__main__":
    raise SystemExit(main())
