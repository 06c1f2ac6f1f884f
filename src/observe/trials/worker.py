"""One trial, in a process and a directory of its own. It loads next to nothing before the trial's code."""

from __future__ import annotations

import json
import os
import signal
import site
import sys
from types import FrameType, ModuleType
from typing import Any

NOTES = os.path.abspath("notes")
OPENED: set[str] = set()
SECONDS_FOR_SUBMODULES = 10


def note(**facts: Any) -> None:
    """At once, since the process may crash in the next line."""
    with open(NOTES, "a", encoding="utf-8") as notes:
        print(json.dumps(facts), file=notes)


def used_gpu() -> bool:
    import ctypes

    driver = ctypes.CDLL("libcuda.so.1")
    flags, active, device = ctypes.c_uint(), ctypes.c_int(), 0
    while not driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active)):
        if active.value:
            return True
        device += 1
    return False


def top_of(name: str) -> str:
    return name.partition(".")[0]


def file_of(name: str) -> str:
    return str(getattr(sys.modules.get(name), "__dict__", {}).get("__file__"))


def unwrapped(error: BaseException) -> tuple[BaseException, list[FrameType]]:
    """The exception behind those that wrap it, and the frames from the trial's down to it."""
    import traceback

    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
    while error.__context__ and (error.__cause__ or str(error.__context__) in str(error)):
        error = error.__context__
        frames += [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return error, frames


def lacking_in(error: BaseException) -> str:
    """The module that is absent, or that lacks a name. One of Python's own says nothing of releases."""
    owner = getattr(error, "obj", None)
    name = owner.__name__ if isinstance(owner, ModuleType) else ""
    if isinstance(error, ImportError):
        name = error.name or ""
    return name if isinstance(error, ModuleNotFoundError) or "-packages/" in file_of(name) else ""


def as_recorded(name: str) -> str:
    """A module's name by its place in the site, from which a .pth file may make its own differ."""
    _, found, path = file_of(name).rpartition("-packages/")
    return os.path.splitext(path)[0].replace("/", ".") if found else name


def as_imported(name: str, top: str) -> str:
    """The reverse: a .pth file may have put a directory inside the site on the path."""
    starts = [os.path.relpath(entry, top).replace("/", ".") + "." for entry in sys.path if entry]
    return next((name[len(start) :] for start in starts if name.startswith(start)), name)


def describe(error: BaseException, frames: list[FrameType]) -> dict[str, Any]:
    is_misuse = isinstance(error, (AttributeError, NameError, SyntaxError, TypeError))
    is_absent = isinstance(error, ModuleNotFoundError) and "." not in str(error.name)
    is_misuse |= isinstance(error, ImportError) and len(frames) == 1 and not is_absent
    return {
        "exception": f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0],
        "raised_through": [as_recorded(frame.f_globals.get("__name__", "")) for frame in frames],
        "lacking": as_recorded(lacking_in(error)),
        "absent_module": error.name if isinstance(error, ModuleNotFoundError) else None,
        "absent_file": error.filename and str(error.filename)
        if isinstance(error, FileNotFoundError)
        else None,
        "misuses_api": is_misuse and all(frame.f_code.co_name != "<module>" for frame in frames[1:]),
    }


def watch(event: str, arguments: tuple[Any, ...]) -> None:
    """Python gives a file with an import only for an extension."""
    path = arguments[1] if event == "import" else arguments[0] if event == "ctypes.dlopen" else None
    if isinstance(path, (str, os.PathLike)):
        OPENED.add(os.path.realpath(path))


def public_modules(package: str) -> list[str]:
    import pkgutil

    path = vars(sys.modules[package]).get("__path__", [])
    # Without Python's tag in its name, a shared object may be a plain library.
    return [
        f"{package}.{name}"
        for _, name, _ in pkgutil.iter_modules(path)
        if not name.startswith("_") and not any(os.path.exists(f"{each}/{name}.so") for each in path)
    ]


def go_deeper(root: str) -> None:
    """An empty __init__.py shows nothing, so its modules are imported until one has loaded an extension."""
    names, errors = public_modules(root), []
    for name in [] if sys.modules.keys() & names else names:
        if any(top_of(each) == top_of(root) and file_of(each).endswith(".so") for each in list(sys.modules)):
            return
        try:
            __import__(name)
        except (Exception, SystemExit) as error:
            errors.append(error)
    if 2 * len(errors) > len(names):
        raise errors[0]


def is_optional(name: str, error: BaseException, frames: list[FrameType], chosen: set[str]) -> bool:
    """Many submodules are for a package that the user may leave out, or refuse to run by themselves."""
    files = [frame for frame in frames if "-packages/" in frame.f_code.co_filename]
    if isinstance(error.__context__, ModuleNotFoundError) and not lacking_in(error):
        error = error.__context__
    lacking = lacking_in(error)
    if isinstance(error, ModuleNotFoundError) and "-packages/" not in file_of(top_of(lacking)):
        # An extension links with all that it needs, and a user who chose a module's partner means to use it.
        used = [each for frame in files for each in frame.f_globals.values() if type(each) is ModuleType]
        is_extension = any(os.path.basename(path).startswith(f"{name.split('.')[-1]}.") for path in OPENED)
        return not is_extension and chosen.isdisjoint(each.__name__ for each in used)
    if not lacking and files and not isinstance(error, ImportError):
        lacking = files[-1].f_globals.get("__name__", "")
    return top_of(lacking) in ("", top_of(name))


def try_submodules(root: str, roots: list[str]) -> None:
    """The root's public modules, and those that its loaded subpackages offer and import only on first use."""
    names, chosen = public_modules(root), set(roots) - sys.modules.keys()
    failures: dict[str, str] = {}
    for package in sys.modules.keys() & names:
        offered = {f"{package}.{name}" for name in dir(sys.modules[package])}
        names += sorted(offered.intersection(public_modules(package)))
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        try:
            __import__(name)
        except BaseException as outer:
            error, frames = unwrapped(outer)
            if isinstance(error, Exception) and not is_optional(name, error, frames, chosen):
                failures.setdefault(describe(error, frames)["exception"], name)
                note(failed_in_child=failures)


def in_child(root: str, roots: list[str]) -> None:
    """Whatever a submodule does there, the root's import has passed."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        signal.alarm(SECONDS_FOR_SUBMODULES)
        try_submodules(root, roots)
    finally:
        os._exit(0)


def attempt(trial: dict[str, Any]) -> None:
    # The directory of `pip install --target` is on no interpreter's path.
    if os.path.realpath(trial["site"]) not in map(os.path.realpath, sys.path):
        sys.path.insert(0, trial["site"])
        site.addsitedir(trial["site"])
    # Kernel languages read their source from its file, and their names from its module.
    module = sys.modules["symcheck_trial"] = ModuleType("symcheck_trial")
    source = os.path.abspath("trial.py")
    vars(module).update(__file__=source, arch=trial.get("arch"))
    sys.addaudithook(watch)
    try:
        for name in trial.get("modules", []):
            imported = as_imported(name, trial["site"])
            note(importing=name, imported_as=imported)
            __import__(imported)
            if trial.get("has_native_code"):
                go_deeper(imported)
        exec(compile("\n".join(trial.get("code", [])), source, "exec", optimize=0), vars(module))
    except (Exception, SystemExit) as error:
        if "tool" not in trial:
            note(**describe(*unwrapped(error)))
        raise
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        mapped = {line[line.index("/") : -1] for line in maps if " r-xp " in line and "/" in line}
    if trial.get("is_kernel") and not used_gpu():
        sys.exit("it has not used the GPU")
    note(mapped=sorted(mapped), opened=sorted(OPENED), finished=True)
    if trial.get("is_whole_package"):
        in_child(imported, trial["roots"])


if __name__ == "__main__":
    attempt(json.loads(sys.argv.pop()))
