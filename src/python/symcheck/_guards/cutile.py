"""cuTile: when its compiler fails, the toolkit is looked at first."""

import functools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .._commands import doctor
from .._report import Report
from .._target import Options
from . import Hook, job_options, on_failure, only, stop

_FATAL = ("toolkit-incomplete", "toolkit-mismatch")


@functools.cache
def _examine(arch: str | None) -> Report:
    options = Options(probe=False, accept=job_options()["accept"])
    return doctor(**options | Options(arch=arch)) if arch else doctor(**options)


def _blame_toolkit(arguments: dict[str, Any], failure: Exception) -> None:
    report = _examine(arguments.get("sm_arch"))
    # Where cuTile came as a dependency these are warnings, but this job does use it.
    rows = zip(report.findings, report.data["findings"], strict=True)
    found = [
        each
        for each, row in rows
        if each.code in _FATAL and "cuTile" in row.get("jits", ()) and not each.accepted
    ]
    if found:
        stop(only(report, found), type(failure), like=failure)


def hooks(module: ModuleType) -> Iterator[Hook]:
    yield Hook(module, "compile_cubin", on_failure(_blame_toolkit), ("sm_arch",))
    yield Hook(module, "_find_compiler_bin", on_failure(_blame_toolkit))
