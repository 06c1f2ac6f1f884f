"""trials.py ENVIRONMENT: `--try` beside `import torch`, or on a GPU beside its slowest trial."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from lab import SYMCHECK

RUNS = 3


def fastest(*command):
    """The least seconds of a few runs, and the output of that run. Neither side writes bytecode."""
    runs = []
    for _ in range(RUNS):
        start = time.monotonic()
        output = subprocess.run(
            command, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}, capture_output=True, check=False
        ).stdout
        runs.append((time.monotonic() - start, output))
    return min(runs)


def row(name, seconds, peer, peer_seconds):
    print(f"| {name} | {seconds:.1f} s | {peer} | {peer_seconds:.1f} s | {seconds / peer_seconds:.2f} |")


if __name__ == "__main__":
    environment = Path(sys.argv[1])
    if shutil.which("nvidia-smi"):
        seconds, output = fastest(SYMCHECK, "doctor", environment, "--try", "--format", "json")
        slowest = max(json.loads(output)["trials"], key=lambda trial: trial["milliseconds"])
        row(
            "`doctor --try`", seconds, f"its slowest trial, {slowest['name']}", slowest["milliseconds"] / 1000
        )
    else:
        seconds, output = fastest(SYMCHECK, "scan", environment, "--try", "--format", "json")
        assert all(trial["ok"] for trial in json.loads(output)["trials"])
        row(
            "`scan --try`",
            seconds,
            "`import torch`",
            fastest(environment / "bin/python", "-c", "import torch")[0],
        )
