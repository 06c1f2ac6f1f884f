"""Names every failure between "compiled" and "launched", with its cause and a fix."""

from ._commands import Loaded, check, diff, doctor, explain, load, scan, snapshot, version
from ._report import (
    DriverError,
    Error,
    Finding,
    InputError,
    Module,
    Need,
    Report,
    Searched,
    UnresolvedSymbolsError,
)
from ._target import Options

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
    "UnresolvedSymbolsError",
    "check",
    "diff",
    "doctor",
    "explain",
    "load",
    "scan",
    "snapshot",
    "version",
]
