"""Fails if an include runs against the order of the layers, or if headers include each other in a circle."""

import graphlib
import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
# Each may include those before it. docs/architecture.md says what they hold.
LAYERS = """base os format fs image knowledge report imports packages loader resolve orc cuda target model
    graph diagnose checks verdict fix snapshot explain commands api"""
RANK = {name: rank for rank, name in enumerate(LAYERS.split())}


def problems(source: Path) -> list[str]:
    found = []
    modules: dict[str, set[str]] = {}
    for path in sorted(source.rglob("*.[ch]")):
        name = path.relative_to(source)
        for header in re.findall(r'^#include "(\w+/.+)"', path.read_text(), re.M):
            layer, other = name.parts[0], header.split("/")[0]
            # The command calls the public header and api/job.h; the helper shares only its protocol.
            if header == "api/job.h" and layer == "cli":
                continue
            # These two stand in for parts of later layers.
            if str(name) in ("os/windows/main.c", "os/windows/absent.c"):
                continue
            if other != layer and RANK.get(other, len(RANK)) > RANK.get(
                layer, RANK["os"] if layer == "helper" else -1
            ):
                found.append(f"{name} includes {header}, from a later layer")
            # A source file and its header are one module.
            own, needed = str(name.with_suffix("")), header.removesuffix(".h")
            modules.setdefault(own, set()).update({needed} - {own})
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as circle:
        found.append(f"a circle of includes: {' <- '.join(circle.args[1])}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]) if sys.argv[1:] else SOURCE)) or 0)
