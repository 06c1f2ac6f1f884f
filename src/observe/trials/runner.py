"""Runs the trials of plan.json side by side, and prints their results."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

# The environment's Python may be as old as 3.8.
if TYPE_CHECKING:
    Trial = dict[str, Any]
SCRATCH = Path(__file__).parent
PLAN = json.loads((SCRATCH / "plan.json").read_bytes())
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
MOST_OUTPUT = 1 << 20
SHORTEST_SECRET = 8
STARTING = threading.Lock()
ROOTS = [trial["modules"][0] for trial in PLAN["trials"] if trial.get("is_root")]
# These say which GPU and which network a process may use, so no trial runs without them.
LIMITS = re.compile(r"PATH|CUDA_DEVICE_ORDER|CUDA_MPS_.*|.*_(VISIBLE_DEVICES|PROXY|OFFLINE)", re.IGNORECASE)


def variables_in(directory: Path, without: list[str]) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in without}
    variables.update(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1", PYTHONFAULTHANDLER="1")
    variables.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    for name in {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"} & {name for name in variables if variables[name]}:
        variables[name] = ":".join(
            each if each.startswith("$") else os.path.join(os.getcwd(), each)
            for each in variables[name].split(":")
        )
    caches = [name for name, value in os.environ.items() if "CACHE" in name and "/" in value]
    for name in ["HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", *caches]:
        variables[name] = str(directory)
    variables.update(each.replace("{scratch}", str(directory)).split("=", 1) for each in PLAN["variables"])
    return variables


def fit_to_show(text: str) -> str:
    """Without colours and secrets."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    for name, value in os.environ.items():
        if re.search("TOKEN|SECRET|PASSW|KEY", name.upper()) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "****")
    return re.sub(r"(://[^\s?]*\?)\S+", r"\1****", re.sub(r"://[^\s/]*@", "://****@", text))


def run(trial: Trial, **variables: str) -> Trial:
    if "tool" in trial:
        call = f"import symcheck_tools; symcheck_tools.{trial['tried_as']}({trial['tool']}, arch)"
        trial = {**trial, "code": [call]}
    directory, start = Path(tempfile.mkdtemp(dir=SCRATCH)), time.monotonic()
    (directory / "trial.py").write_text("\n".join(trial.get("code", [])) + "\n", encoding="utf-8")
    (directory / "notes").touch()
    order = json.dumps({**trial, "site": PLAN["site"], "roots": ROOTS})
    words = [sys.executable, str(SCRATCH / "worker.py"), order]
    variables = {**variables_in(directory, trial.get("without", [])), **variables}
    result: Trial = {"directory": str(directory)}
    with (directory / "output").open("a+b") as output:
        with STARTING:
            process = subprocess.Popen(
                words, cwd=directory, env=variables, stdout=output, stderr=output, start_new_session=True
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            result["status"] = process.wait(PLAN["seconds"])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(max(0, output.seek(0, os.SEEK_END) - MOST_OUTPUT))
        result["output"] = output.read().decode(errors="replace").replace("\0", "")
    for line in (directory / "notes").read_bytes().splitlines():
        result.update(json.loads(line))
    for key in ("output", "exception", "absent_file"):
        result[key] = result.get(key) and fit_to_show(result[key])
    # Of a crash, faulthandler prints the innermost frame first.
    frames = re.findall(r'File ".*-packages/(.*)\.py"', result["output"].partition("Current thread 0x")[2])
    result.setdefault("raised_through", [path.replace("/", ".") for path in reversed(frames)])
    # An import may leave a thread that never ends.
    result["ok"] = result.get("finished", False) and not result.get("status")
    return {**result, "milliseconds": round(1000 * (time.monotonic() - start))}


def importing(*modules: str, **variables: str) -> Trial:
    return {**run({"modules": modules}, **variables), "modules": modules}


def run_planned(trial: Trial) -> Trial:
    result = run(trial)
    # A package that comes as another's extra may be made to be imported by that one alone.
    if result.get("status") and trial.get("users"):
        later = importing(*trial["users"], *trial["modules"])
        return {**later, "mapped": []} if later["ok"] else result
    # A submodule may have failed only for one that was imported before it.
    alone = {said: importing(name) for said, name in result.pop("failed_in_child", {}).items()}
    failures = [each for said, each in alone.items() if each["exception"] == fit_to_show(said)]
    return {**result, "submodules": failures}


def find_variable(trial: Trial, failure: Trial) -> None:
    """Notes the one variable without which the trial passes: it halves a group without which it does."""

    def passes(without: list[str]) -> bool:
        return bool(run({**trial, "without": without, "is_whole_package": False})["ok"])

    said = f"{trial.get('code')} {failure['output']}".upper()
    names = sorted(name for name in os.environ if not LIMITS.fullmatch(name) and name != "LD_LIBRARY_PATH")
    # The trial may need some variables, so those that its words point to are first taken by themselves.
    likely = [name for name in names if len(name.split("_")[0]) > 2 and name.split("_")[0] in said]
    search_path = [name for name in ["LD_LIBRARY_PATH"] if os.environ.get(name)]
    group = next((group for group in (likely, names, search_path) if group and passes(group)), [])
    while len(group) > 1:
        first, second = group[: len(group) // 2], group[len(group) // 2 :]
        group = first if passes(first) else second
    if group and passes(group) and not passes([]):
        failure["passes_without"] = group[0]


def crossed_libraries(first: str, second: str, alone: dict[str, Trial]) -> list[Any]:
    """A library of the second module, and the library of the first to which it binds most symbols."""
    log = Path(importing(first, second, LD_DEBUG="bindings", LD_DEBUG_OUTPUT="bindings")["directory"])
    earlier, later = (set(alone[name]["mapped"]) for name in (first, second))
    text = "".join(path.read_text(errors="replace") for path in log.glob("bindings.*"))
    counts = collections.Counter(re.findall(r"binding file (.+) \[\d+\] to (.+) \[\d+\]:", text))
    pairs = ([os.path.realpath(path) for path in pair] for pair, _ in counts.most_common())
    return next((pair for pair in pairs if pair[0] in later - earlier and pair[1] in earlier - later), [])


def together(order: list[str], alone: dict[str, Trial]) -> Trial:
    result = importing(*order)
    if result["ok"] or "status" not in result or "importing" not in result:
        return result
    second = result["importing"]
    earlier = order[: order.index(second)]
    first = next((name for name in earlier if len(order) == 2 or not importing(name, second)["ok"]), None)
    if first:
        earlier = [first]
        result["libraries"] = crossed_libraries(first, second, alone)
    return {**result, "earlier": earlier, "other_order_works": importing(second, *earlier)["ok"]}


def run_all(trials: list[Trial]) -> dict[str, list[Trial]]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        pending = [(trial, pool.submit(run_planned, trial)) for trial in trials]
        roots = {each["modules"][0]: end.result() for each, end in pending if each.get("is_root")}
        # Only native code of the environment's own is held to clash.
        sites = tuple(map(os.path.realpath, PLAN["sites"]))
        passed = {name: each["mapped"] for name, each in roots.items() if each["ok"]}
        native = [name for name in passed if any(path.startswith(sites) for path in passed[name])]
        pairs = [pool.submit(together, order, roots) for order in (native, native[::-1]) if len(native) > 1]
        results = [end.result() for _, end in pending]
        joint = [each.result() for each in pairs]
        # Side by side, trials may have run out of memory, or met a GPU that takes one process at a time.
        for index, trial in enumerate(trials):
            status = results[index].get("status")
            if status == -signal.SIGKILL or (status and trial.get("is_kernel")):
                results[index] = pool.submit(run, trial).result()
                if not results[index]["ok"]:
                    break
        # Of those that end alike, the report names the first that is no kernel.
        failures: dict[str, tuple[Trial, Trial]] = {}
        for index in sorted(range(len(trials)), key=lambda index: trials[index]["is_kernel"]):
            result = results[index]
            if result.get("status") and not trials[index]["is_foreseen"]:
                failures.setdefault(result["exception"] or result["output"], (trials[index], result))
        list(pool.map(lambda failure: find_variable(*failure), failures.values()))
    return {"trials": results, "together": joint}


def end_descendants() -> None:
    """Each orphan becomes a child of this process, whatever session it has moved to."""
    STARTING.acquire()
    with contextlib.suppress(ChildProcessError):
        while True:
            for path in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError):
                    if int(path.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(path.parent.name), signal.SIGKILL)
            os.wait()


def give_up(*_: object) -> None:
    end_descendants()
    shutil.rmtree(SCRATCH, ignore_errors=True)
    os._exit(1)


def main() -> int:
    if os.statvfs(SCRATCH).f_flag & os.ST_NOEXEC:
        sys.exit("TMPDIR is mounted noexec, so nothing that is compiled there can be loaded")
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # symcheck may kill this process. Its child outlives it, to end the trials.
    if os.fork():
        return bool(os.wait()[1])
    os.setsid()
    signal.signal(signal.SIGTERM, give_up)
    prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        json.dump(run_all(PLAN["trials"]), sys.stdout)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_descendants()
    return 0


if __name__ == "__main__":
    sys.exit(main())
