"""Attaches each guard when its JIT is imported. This runs at every start of Python, so it loads no file."""

import _thread
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType
    from typing import Any

# The module that a JIT is imported as, and its guard in _guards.
GUARDS = {
    "cutlass": "cute_dsl",
    "cuda.tile._compile": "cutile",
    "llvmlite.binding": "llvmlite",
    "tvm_ffi.module": "tvm_ffi",
    "tvm_ffi_orcjit.session": "tvm_ffi_orcjit",
}
BOOT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_boot")
awaited: "set[str]" = set()
_noted: "set[str]" = {"symcheck"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_explaining: "set[int]" = set()  # threads


def note(kind: str, text: str) -> bool:
    """Appends a record to the journal of `symcheck run`, if there is one; see observe/logs/journal.h."""
    try:
        # This process may have outlived `symcheck run`, whose process id another may have by now.
        if not os.readlink(os.environ["SYMCHECK_JOURNAL"]).startswith("/memfd:symcheck"):
            return False
        descriptor = os.open(os.environ["SYMCHECK_JOURNAL"], os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, f"{kind}\n{text.replace(chr(0), ' ')}\0".encode(errors="backslashreplace"))
        finally:
            os.close(descriptor)
    except (KeyError, OSError):
        return False
    return True


def _attach(name: str, module: "ModuleType") -> None:
    if name == "threading":
        _watch_threads(module)
    elif name in awaited:
        from ._guards import attach

        attach(GUARDS[name], module)


def _note_package(name: str) -> None:
    _noted.add(name)
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if isinstance(file, str) and name not in sys.stdlib_module_names:
        note("I", file)


def _standard_module(name: str) -> "ModuleSpec | None":
    """A script that is called json.py, or lies beside one, must not be run for our sake."""
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    spec: ModuleSpec | None = finder.find_spec(name, [_STANDARD_LIBRARY])
    return spec


class _AfterImport:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if _explaining and _thread.get_ident() in _explaining and name in sys.stdlib_module_names:
            return _standard_module(name)
        if name not in awaited:
            # Its first submodule shows where a package lies. After a crash, nothing else would.
            if path and name.count(".") == 1 and name.partition(".")[0] not in _noted:
                _note_package(name.partition(".")[0])
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # Only a loader of this kind belongs to one module alone.
        if spec is not None and spec.loader is not None and getattr(spec.loader, "name", None) == name:
            execute = spec.loader.exec_module

            def execute_and_attach(module: "ModuleType") -> None:
                execute(module)
                _attach(name, module)

            vars(spec.loader)["exec_module"] = execute_and_attach
        return spec


_after_import = _AfterImport()


def watch(names: "Iterable[str]") -> None:
    if _after_import not in sys.meta_path:
        sys.meta_path.insert(0, _after_import)
    for name in names:
        if name not in awaited:
            awaited.add(name)
            if name in sys.modules:
                _attach(name, sys.modules[name])


def _explain(error: "BaseException | None", ends_process: bool = False) -> None:
    # An import here would make Python forget that it must end by SIGINT.
    if isinstance(error, KeyboardInterrupt):
        return
    _explaining.add(_thread.get_ident())
    try:
        from ._guards.imports import explain

        explain(error, ends_process)
    except Exception:
        # The job may have used up its descriptors, its memory or its stack.
        return
    finally:
        _explaining.discard(_thread.get_ident())


def _watch_threads(threading: "Any") -> None:
    earlier = threading.excepthook

    def show(uncaught: "Any") -> None:
        earlier(uncaught)
        _explain(uncaught.exc_value)

    threading.excepthook = show


def _note_asker(event: str, arguments: "tuple[Any, ...]") -> None:
    """The loader sees only that Python asks, and not for which package."""
    if event in {"ctypes.dlopen", "subprocess.Popen"} and isinstance(arguments[0], (str, os.PathLike)):
        frame = sys._getframe(1)
        while (
            frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names
        ):
            frame = frame.f_back
        note("A", f"{os.fspath(arguments[0])}\n{frame.f_code.co_filename}")


def start() -> None:
    if "threading" not in awaited:
        earlier = sys.excepthook

        def show(kind: "type[BaseException]", error: BaseException, trace: "TracebackType | None") -> None:
            earlier(kind, error, trace)
            _explain(error, not hasattr(sys, "ps1"))

        def explain_unseen() -> None:
            # typer and rich put a hook of their own in the place of ours.
            if sys.excepthook is not show and hasattr(sys, "last_value") and not hasattr(sys, "ps1"):
                _explain(sys.last_value, True)

        sys.excepthook = show
        if "SYMCHECK_JOURNAL" in os.environ:
            atexit.register(explain_unseen)
        if "libsymcheck-listener" in os.environ.get("LD_AUDIT", ""):
            sys.addaudithook(_note_asker)
    watch([*GUARDS, "threading"])


def install(
    *, arch: "str | None" = None, driver: "str | None" = None, accept: "str | os.PathLike[str] | None" = None
) -> None:
    """Turns on the guard of every supported JIT, here and in the Pythons that this process starts.

    It imports no JIT and initialises no GPU. The arguments are those of `symcheck run`.
    """
    given = {"arch": arch, "driver": driver, "accept": os.path.abspath(accept) if accept else None}
    if any(given.values()):
        from ._guards import set_options

        set_options({name: value for name, value in given.items() if value})
    earlier = os.environ.get("PYTHONPATH")
    if BOOT not in (earlier or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = BOOT + os.pathsep + earlier if earlier else BOOT
    start()
