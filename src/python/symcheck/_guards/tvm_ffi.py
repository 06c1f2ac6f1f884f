"""TVM FFI's load_module binds lazily, so a missing function ends the process at its first call."""

import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .._commands import check
from . import Hook, before, job_options, stop


def _before_load(arguments: dict[str, Any]) -> None:
    path = os.fspath(arguments["path"])
    # Other endings go to loaders that packages register, and dlopen searches for a bare name.
    if path.endswith(".so") and os.sep in path and os.path.isfile(path):
        report = check(path, **job_options())
        if any(path in finding.files for finding in report.errors):
            stop(report)


def hooks(module: ModuleType) -> Iterator[Hook]:
    yield Hook(module, "load_module", before(_before_load), ("path",))
