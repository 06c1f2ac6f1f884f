"""jobs.py [PYTHON]: what `symcheck run` adds to a job. PYTHON has torch; without it that row is left out."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from lab import SYMCHECK

RUN = f"{SYMCHECK} run --"


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, shell=True, check=True, capture_output=True)
    return time.perf_counter() - start


def row(title, command, start, times):
    pairs = [(seconds(command), seconds(f"{start} {command}")) for _ in range(times)]
    alone, under = (statistics.median(each) * 1000 for each in zip(*pairs, strict=True))
    print(
        f"| {title} | {alone:.1f} ms | {under:.1f} ms | {under - alone:+.1f} ms, {under / alone - 1:+.0%} |",
        flush=True,
    )


print("| Job | Alone | Under `run` | Added |\n|---|---|---|---|")
row("A program that prints a line", "/bin/echo done", RUN, 100)
row("Python that does nothing", f"{sys.executable} -c pass", RUN, 40)
row("1 GB of zeros through a pipe", "head -c 1G /dev/zero | cat >/dev/null", RUN, 5)
row(
    "1 GB of lines through a pipe",
    "sh -c 'yes step 1234, loss 0.5678, lr 0.0001 | head -c 1G' | cat >/dev/null",
    RUN,
    5,
)
if sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        record = f"{SYMCHECK} run --record {scratch}/usage.json --"
        row("`import torch`, with `--record`", f"{sys.argv[1]} -c 'import torch'", record, 7)
