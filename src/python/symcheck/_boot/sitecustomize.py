"""`symcheck run` puts this directory on PYTHONPATH, so that every Python of a job turns the guard on."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.realpath(__file__))


def _run(name: str, places: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, places)
    if spec is not None and spec.loader is not None:
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def _start() -> None:
    # The job's Python need not have symcheck installed, and must not gain the packages beside it.
    if sys.hexversion >= 0x030A0000:
        _run("symcheck", [os.path.dirname(os.path.dirname(_HERE))])
        importlib.import_module("symcheck.cute").install()
    _run("sitecustomize", [path for path in sys.path if not path.endswith(os.path.join("symcheck", "_boot"))])


_start()
