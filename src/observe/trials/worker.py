"""One trial, in a process and a directory of its own. It loads next to nothing before the trial's code."""

from __future__ import annotations

import json
import os
import site
import sys
from typing import Any

NOTES = os.path.abspath("notes")
OPENED: set[str] = set()


def note(key: str, value: Any) -> None:
    """At once, since the process may crash in the next line."""
    with open(NOTES, "a", encoding="utf-8") as notes:
        print(json.dumps({key: value}), file=notes)


def used_gpu() -> bool:
    import ctypes

    driver = ctypes.CDLL("libcuda.so.1")
    flags, active, device = ctypes.c_uint(), ctypes.c_int(), 0
    while not driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active)):
        if active.value:
            return True
        device += 1
    return False


def describe(error: BaseException) -> None:
    """Notes the exception behind those that wrap it, and whether the trial itself is at fault."""
    import traceback

    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
    while error.__context__ and (error.__cause__ or str(error.__context__) in str(error)):
        error = error.__context__
        frames += [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    note("exception", f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0])
    note("raised_through", [frame.f_globals.get("__name__", "") for frame in frames])
    if isinstance(error, ModuleNotFoundError):
        note("lacking", error.name)
    # A module that is no package's own, such as Python's or one that shadows it, says nothing of releases.
    owner = (
        sys.modules.get(error.name or "") if isinstance(error, ImportError) else getattr(error, "obj", None)
    )
    if isinstance(owner, type(sys)) and "-packages/" in str(vars(owner).get("__file__")):
        note("lacking", owner.__name__)
    if not any(frame.f_code.co_name == "<module>" for frame in frames[1:]):
        is_misuse = isinstance(error, (AttributeError, NameError, SyntaxError, TypeError))
        note("misuses_api", is_misuse or (isinstance(error, ImportError) and len(frames) == 1))


def watch(event: str, arguments: tuple[Any, ...]) -> None:
    """Python gives a file with an import only for an extension."""
    path = arguments[1] if event == "import" else arguments[0] if event == "ctypes.dlopen" else None
    if isinstance(path, (str, os.PathLike)):
        OPENED.add(os.path.realpath(path))


def go_deeper(top: str) -> None:
    """An empty __init__.py shows nothing, so its modules are imported until one has loaded an extension."""
    import pkgutil

    path = getattr(sys.modules[top], "__path__", [])
    public = [each.name for each in pkgutil.iter_modules(path) if not each.name.startswith("_")]
    # Without Python's tag in its name, a shared object may be a plain library.
    names = [
        f"{top}.{name}" for name in public if not any(os.path.exists(f"{each}/{name}.so") for each in path)
    ]
    errors = []
    for name in [] if sys.modules.keys() & names else names:
        family = [
            each for key, each in list(sys.modules.items()) if key.startswith(top.partition(".")[0] + ".")
        ]
        if any(str(getattr(each, "__file__", "")).endswith(".so") for each in family):
            return
        try:
            __import__(name)
        except (Exception, SystemExit) as error:
            errors.append(error)
    if 2 * len(errors) > len(names):
        raise errors[0]


def attempt(trial: dict[str, Any]) -> None:
    # The directory of `pip install --target` is on no interpreter's path.
    if os.path.realpath(trial["site"]) not in map(os.path.realpath, sys.path):
        sys.path.insert(0, trial["site"])
        site.addsitedir(trial["site"])
    # Kernel languages read their source from its file, and their names from its module.
    module = sys.modules["symcheck_trial"] = type(sys)("symcheck_trial")
    vars(module).update(__file__=os.path.abspath("trial.py"), arch=trial.get("arch"))
    sys.addaudithook(watch)
    try:
        for name in trial.get("modules", []):
            note("importing", name)
            __import__(name)
            if trial.get("has_native_code"):
                go_deeper(name)
        exec(
            compile("\n".join(trial.get("code", [])), str(module.__file__), "exec", optimize=0), vars(module)
        )
    except (Exception, SystemExit) as error:
        if "tool" not in trial:
            describe(error)
        raise
    finally:
        with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
            note(
                "mapped",
                sorted({line[line.index("/") : -1] for line in maps if " r-xp " in line and "/" in line}),
            )
    note("opened", sorted(OPENED))
    if trial.get("is_kernel") and not used_gpu():
        sys.exit("it has not used the GPU")
    note("finished", True)


if __name__ == "__main__":
    attempt(json.loads(sys.argv.pop()))
