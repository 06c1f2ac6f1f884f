"""Counts the downloads of `symcheck fix`, beside a search of one release at a time.

    fix.py [--real]

With --real it also mends a real onnxruntime, which downloads 2 GB the first time. It needs uv.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from lab import Lab
from projects import Project, changes_of

DISTANCE = 33


def boundary(lab):
    project = Project(lab, "uv")
    project.offer_torch("2.1", "old")
    project.offer_releases(70, 70 - DISTANCE)
    with project.served() as (_, asked):
        start, answer = time.monotonic(), project.fix()
        seconds = time.monotonic() - start
    assert changes_of(answer) == {"addon": str(70 - DISTANCE)}
    downloads = len({path for path in asked if path.endswith(".whl")})
    result = f"{downloads} downloads, {seconds:.1f} s"
    print(f"| `fix`, for a boundary {DISTANCE} releases away | {result} | one at a time: {DISTANCE} |")


def onnxruntime(lab):
    lab.env = dict(os.environ)
    lab.tool("uv", "pip", "install", "--python", "venv", "onnxruntime-gpu==1.27.0")
    answer = lab.ask("fix", "venv", "--arch", "T4", "--driver", "535", timeout=900)
    assert answer.status == 0, answer
    tries, added = answer.stderr.count("trying "), sum("from" not in row for row in answer.data["changes"])
    print(
        f"| `fix`, for onnxruntime on driver 535 | {tries} tries, which bring {added} wheels of NVIDIA's | |"
    )


for case in [boundary, onnxruntime] if "--real" in sys.argv else [boundary]:
    with tempfile.TemporaryDirectory() as directory:
        made = Lab(directory)
        made.env["HOME"] = directory
        made.tool(shutil.which("uv"), "venv", "--no-cache", "--python", sys.executable, "venv")
        case(made)
