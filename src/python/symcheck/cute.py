"""The guard for CuTe DSL alone. symcheck.install() turns on those of all JITs."""

from . import _hooks
from ._guards import detach

__all__ = ["install", "uninstall"]


def install() -> None:
    """Turns the guard on. It neither imports the DSL nor initialises CUDA."""
    _hooks.watch(["cutlass"])


def uninstall() -> None:
    """Puts the DSL back as it was."""
    _hooks.awaited.discard("cutlass")
    detach(_hooks.GUARDS["cutlass"])
