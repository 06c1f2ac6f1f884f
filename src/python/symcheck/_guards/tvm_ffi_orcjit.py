"""TVM FFI's ORC JIT says only "Failed to materialize symbols"."""

import importlib
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .._commands import check
from . import Function, Hook, job_options, on_failure, only, stop

_OBJECTS = "_symcheck_objects"


def _blame_symbols(given: Any, failure: Exception) -> None:
    objects = [given] if isinstance(given, (str, os.PathLike, bytes, bytearray)) else list(given)
    # The session opens the C++ runtime itself.
    report = check(*objects, **job_options() | {"host": "libstdc++.so.6:libgcc_s.so.1:libm.so.6"})
    missing = [finding for finding in report.errors if finding.code == "unresolved-symbol"]
    if missing:
        stop(only(report, missing), type(failure), like=failure)


def _loading(original: Function, /, session: Any, objects: Any, *positional: Any, **named: Any) -> Any:
    """An object without constructors is linked only when one of its functions is asked for."""
    explaining = on_failure(lambda _, failure: _blame_symbols(objects, failure))
    module = explaining(original, session, objects, *positional, **named)
    getattr(module, "__dict__", {})[_OBJECTS] = objects
    return module


def _after_lookup_failed(arguments: dict[str, Any], failure: Exception) -> None:
    objects = getattr(arguments["self"], "__dict__", {}).get(_OBJECTS)
    # AttributeError only says that the module has no such function.
    if objects and not isinstance(failure, AttributeError):
        _blame_symbols(objects, failure)


def hooks(module: ModuleType) -> Iterator[Hook]:
    yield Hook(module.ExecutionSession, "load_module", _loading, ("objects",))
    yield Hook(importlib.import_module("tvm_ffi").Module, "get_function", on_failure(_after_lookup_failed))
