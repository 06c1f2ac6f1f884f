"""ray_fleet.py DIRECTORY MODULE: checks the module against a snapshot of each node of a Ray cluster."""

import sys
import tempfile
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import symcheck


def take_snapshot() -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "snapshot.json"
        symcheck.snapshot(path)
        return path.read_bytes()


def main(directory: Path, module: Path) -> int:
    ray.init(address="auto")
    tasks = {}
    for node in ray.nodes():
        if node["Alive"]:
            # Ray hides the GPUs from a task that asks for none.
            task = ray.remote(take_snapshot).options(
                num_cpus=0,
                num_gpus=node["Resources"].get("GPU", 0),
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            )
            tasks[f"{node['NodeManagerHostname']}-{node['NodeID'][:8]}"] = task.remote()
    directory.mkdir(parents=True, exist_ok=True)
    for name, pending in tasks.items():
        (directory / f"{name}.json").write_bytes(ray.get(pending))
    report = symcheck.check(module, target=directory)
    print(report, end="")
    return 0 if report.ok else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
