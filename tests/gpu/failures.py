"""Holds `symcheck run` against jobs that fail on a real sm_90 GPU, and against healthy ones.

    failures.py [launches | healthy | breaks | cost]...

A failure must be explained with a word that names its cause. A healthy job must print just what it prints
without symcheck. It needs what breaks.py needs, and CuTe DSL.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import breaks

HERE = Path(__file__).resolve().parent
RUN = [breaks.SYMCHECK, "run", "--"]
PTX = """import cupy, sys, tempfile
with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
    print(".version", sys.argv[1], "\\n.target sm_90\\n.address_size 64\\n.extern .func f();", file=file)
    print(".entry k() {", sys.argv[2], "ret; }", file=file, flush=True)
    cupy.RawModule(path=file.name).get_function("k")"""
TRAINING = """import torch
torch.manual_seed(0)
model, x = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU()).cuda(), torch.ones(8, 64).cuda()
compiled, optimiser = torch.compile(model), torch.optim.SGD(model.parameters(), 0.1)
with torch.profiler.profile() as profile:
    for _ in range(3):
        compiled(x).sum().backward()
        optimiser.step()
print(any(event.device_time for event in profile.events()), round(model(x).sum().item()))"""


def outcome(*words, **variables):
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | variables
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, env=environment, check=False)


def names(title, word, said):
    told = said.partition("symcheck: ")[2] or said.partition("error[")[2]
    print("named " if word in told else "MISSED", title, repr(told[:330] or said[-330:]), flush=True)
    return word in told


def build(directory):
    source = (HERE / "launches.cu").read_text()
    (directory / "old.cu").write_text(source.replace("__cluster_dims__(2, 1, 1)", ""))
    subprocess.run(["nvcc", "-arch=sm_90", HERE / "launches.cu", "-o", directory / "new"], check=True)
    subprocess.run(
        ["nvcc", "-gencode=arch=compute_80,code=sm_80", directory / "old.cu", "-o", directory / "old"],
        check=True,
    )


def launches(directory):
    python, new, dsl = (
        [sys.executable, "-c"],
        directory / "new",
        [sys.executable, HERE.parents[1] / "fixtures/dsl/limits.py"],
    )
    cases = [
        ([new, "block"], {}, "2048"),
        ([new, "empty"], {}, "must be nonzero"),
        ([new, "grid"], {}, "70000"),
        ([new, "shared"], {}, "102400"),
        ([new, "bounds"], {}, "128"),
        ([new, "cluster"], {}, "(3,1,1)"),
        ([new, "registers"], {}, "registers"),
        ([new, "block", "ignored"], {}, "warning[launch-rejected]"),
        ([directory / "old"], {}, "sm_80"),
        (
            [*python, "import torch; torch.fft.fft(torch.ones(77, 77).cuda())"],
            {"CUDA_DISABLE_PTX_JIT": "1"},
            "CUDA_DISABLE_PTX_JIT",
        ),
        (
            [*python, "import cupy; print(cupy.ones(100).sum())"],
            {"CUDA_FORCE_PTX_JIT": "1"},
            "CUDA_FORCE_PTX_JIT",
        ),
        ([*python, PTX, "9.9", ""], {}, "ptx-too-new"),
        ([*python, PTX, "8.0", "call f;"], {}, "image-rejected"),
        *(([*dsl, kind], {}, "launch-rejected") for kind in ("shared", "block", "cluster")),
    ]
    with ThreadPoolExecutor(8) as pool:
        said = list(pool.map(lambda case: outcome(*RUN, *case[0], **case[1]).stderr, cases))
    return [
        names(str(words[-1])[-40:], word, text) for (words, _, word), text in zip(cases, said, strict=True)
    ]


def is_undisturbed(words):
    # The first run fills the caches. Log lines hold the time and the process id.
    _, plain, under = (outcome(*start, *words) for start in ([], [], RUN))
    same = all(
        re.sub(r"\d+", "", a) == re.sub(r"\d+", "", b)
        for a, b in ((plain.stdout, under.stdout), (plain.stderr, under.stderr))
    )
    agreed = same and plain.returncode == under.returncode == 0
    print(
        "same  " if agreed else "DIFFER",
        str(words[-1])[-30:].strip(),
        "" if agreed else repr((plain, under))[-1500:],
        flush=True,
    )
    return agreed


def healthy(directory):
    jobs = [[sys.executable, HERE / "jobs.py", name] for name in breaks.JOBS]
    jobs += [
        [directory / "new"],
        [sys.executable, "-c", TRAINING],
        [sys.executable, HERE.parents[1] / "fixtures/dsl/limits.py", "fine"],
    ]
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(is_undisturbed, jobs))


def broken(_):
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(
            lambda row: breaks.outcome_of(row[0], Path(__file__).resolve()), breaks.BREAKS.values()
        )
        return [
            names(f"{name}, {job}", word, said)
            for (name, (_, word)), failed in zip(breaks.BREAKS.items(), outcomes, strict=True)
            for job, said in failed.items()
        ]


def cost(directory):
    times = {False: [], True: []}
    for is_under in [False, True] * 5:
        start = time.perf_counter()
        outcome(*RUN * is_under, directory / "new", "many").check_returncode()
        times[is_under].append(time.perf_counter() - start)
    print(
        "500,000 launches, in seconds without and under symcheck:",
        *(f"{statistics.median(own):.2f}" for own in times.values()),
    )
    return []


def failures_here():
    with ThreadPoolExecutor(len(breaks.JOBS)) as pool:
        jobs = pool.map(lambda name: outcome(*RUN, sys.executable, HERE / "jobs.py", name), breaks.JOBS)
        return {name: job.stderr for name, job in zip(breaks.JOBS, jobs, strict=True) if job.returncode}


if __name__ == "__main__":
    if sys.argv[1:] == ["--here"]:
        sys.exit(print(json.dumps(failures_here())))
    parts, shares = {"launches": launches, "healthy": healthy, "breaks": broken, "cost": cost}, []
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch))
        for name in sys.argv[1:] or parts:
            results = parts[name](Path(scratch))
            print(f"{name}: {sum(results)} of {len(results)}", flush=True)
            shares.append(sum(results) >= len(results) * (0.9 if name == "breaks" else 1))
    sys.exit(not all(shares))
