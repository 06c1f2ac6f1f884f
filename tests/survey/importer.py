"""importer.py OUTPUT [LIBRARY...]: imports each extension module of this Python, and opens those libraries.

Each attempt has a process of its own, forked after its package was imported. OUTPUT gets a line for each,
with the file and its error.
"""

import contextlib
import ctypes
import importlib
import importlib.machinery
import itertools
import json
import os
import signal
import sys
from pathlib import Path

SECONDS = 120


def in_child(work, *arguments):
    child = os.fork()
    if child == 0:
        try:
            work(*arguments)
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def attempt(path, module):
    signal.alarm(SECONDS)
    error = ""
    try:
        importlib.import_module(module) if module else ctypes.CDLL(path)
    except BaseException as problem:
        error = f"{problem} {problem.__cause__ or problem.__context__ or ''}"
    with open(sys.argv[1], "a") as output:
        print(json.dumps([path, error]), file=output)


def attempt_package(package, files):
    signal.alarm(SECONDS)
    with contextlib.suppress(BaseException):
        importlib.import_module(package)
    signal.alarm(0)
    for _, path, module in files:
        in_child(attempt, path, module)


def candidates():
    libraries = set(sys.argv[2:])
    for directory in sys.path:
        if not directory.startswith(sys.prefix) or not directory.endswith(("-packages", "lib-dynload")):
            continue
        for path in Path(directory).rglob("*.so*"):
            stem, _, suffix = path.name.partition(".")
            parts = [*path.relative_to(directory).parent.parts, stem]
            if (
                f".{suffix}" in importlib.machinery.EXTENSION_SUFFIXES
                and f"PyInit_{stem}".encode() in path.read_bytes()
            ):
                yield parts[0], str(path), ".".join(parts)
            elif str(path) in libraries:
                yield parts[0], str(path), ""
            libraries.discard(str(path))
    yield from (("os", path, "") for path in libraries)


for top, group in itertools.groupby(sorted(candidates()), lambda candidate: candidate[0]):
    in_child(attempt_package, top, list(group))
