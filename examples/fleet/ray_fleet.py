"""ray_fleet.py DIRECTORY MODULE: tries each node of a Ray cluster, and checks the module against them all."""

import sys
import tempfile
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import symcheck


def examine() -> tuple[bytes, bool, str]:
    tried = symcheck.doctor(try_=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "snapshot.json"
        symcheck.snapshot(path)
        return path.read_bytes(), tried.ok, str(tried)


def main(directory: Path, module: Path) -> int:
    ray.init(address="auto")
    tasks = {}
    for node in ray.nodes():
        if node["Alive"]:
            # Ray hides the GPUs from a task that asks for none.
            task = ray.remote(examine).options(
                num_cpus=0,
                num_gpus=node["Resources"].get("GPU", 0),
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            )
            tasks[f"{node['NodeManagerHostname']}-{node['NodeID'][:8]}"] = task.remote()
    directory.mkdir(parents=True, exist_ok=True)
    all_ok = True
    for name, pending in tasks.items():
        snapshot, ok, text = ray.get(pending)
        (directory / f"{name}.json").write_bytes(snapshot)
        print(f"== {name}\n{text}")
        all_ok &= ok
    report = symcheck.check(module, target=directory)
    print(report, end="")
    return 0 if report.ok and all_ok else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
