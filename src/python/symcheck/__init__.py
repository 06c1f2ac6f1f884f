"""Names every failure between "compiled" and "launched", with its cause and a fix."""

# Every Python of a guarded job imports this package, so the rest of it waits until it is used.
from ._hooks import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    # ruff: noqa: F403, F405
    from ._commands import *
    from ._report import *
    from ._target import *
else:
    import _thread
    import os as _os

    # A child that is forked in the middle of another thread's import waits for that import for ever.
    _importing = _thread.RLock()
    if _os.name == "posix":
        _os.register_at_fork(
            before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
        )

    def __getattr__(name: str) -> object:
        if name in __all__:
            with _importing:
                from . import _commands, _report

            globals()[name] = getattr(_report if hasattr(_report, name) else _commands, name)
            return globals()[name]
        raise AttributeError(f"module 'symcheck' has no attribute {name!r}")

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})


__all__ = [
    "DriverError",
    "Error",
    "Finding",
    "InputError",
    "Loaded",
    "Module",
    "Need",
    "Options",
    "Report",
    "Searched",
    "Trial",
    "UnresolvedSymbolsError",
    "check",
    "diff",
    "doctor",
    "explain",
    "explain_logs",
    "fix",
    "install",
    "load",
    "scan",
    "snapshot",
    "supports",
    "version",
]
