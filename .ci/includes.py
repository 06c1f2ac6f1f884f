"""Fails if an include runs against the order of the layers, or if headers include each other in a circle."""

import graphlib
import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
# Each may include those before it. docs/architecture.md says what they hold.
LAYERS = """core/base core/os core/helper core/format core/fs core/knowledge core/report
    core/loader core/resolve core/orc gpu check environment sources observe commands api"""
RANK = {name: rank for rank, name in enumerate(LAYERS.split())}


def rank_of(name: Path) -> int:
    return next((RANK[str(folder)] for folder in name.parents if str(folder) in RANK), -1)


def problems(source: Path) -> list[str]:
    found = []
    headers: dict[str, set[str]] = {}
    for path in sorted(source.rglob("*.[ch]")):
        name = path.relative_to(source)
        for header in re.findall(r'^#include "(\w+/.+)"', path.read_text(), re.M):
            headers.setdefault(str(name), set()).add(header)
            # The command calls the public header, and api/job.h for `run`.
            if header == "api/job.h" and name.parts[0] == "cli":
                continue
            # These two stand in for parts of later layers.
            if str(name) in ("core/os/windows/main.c", "core/os/windows/absent.c"):
                continue
            if rank_of(Path(header)) > rank_of(name):
                found.append(f"{name} includes {header}, from a later layer")
    try:
        graphlib.TopologicalSorter(headers).prepare()
    except graphlib.CycleError as circle:
        found.append(f"a circle of includes: {' <- '.join(circle.args[1])}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]) if sys.argv[1:] else SOURCE)) or 0)
