"""From keyword arguments to a C target."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypedDict

from . import _native
from ._native import StrPath

Paths = StrPath | Iterable[StrPath]


class Options(TypedDict, total=False):
    """Where code must run. Each is the command's option of that name; docs/api.md lists them."""

    libs: Paths
    variable: str | Iterable[str]
    host: Paths
    define: str | Iterable[str] | Mapping[str, int]
    prefix: Paths
    sysroot: StrPath
    platform: str
    exclude: str | Iterable[str]
    imports: str | Iterable[str]
    arch: str | Iterable[str]
    driver: str | Iterable[str]
    target: Paths
    profile: Paths
    accept: Paths
    baseline: Paths
    usage: Paths
    fail_on: str | Iterable[str]
    extra: str | Iterable[str]
    group: str | Iterable[str]
    requirements: Paths
    timeout: int
    try_: bool
    strict: bool
    no_link: bool
    isolate: bool
    copy_files: bool
    this_process: bool
    lazy: bool
    probe: bool
    load_images: bool
    no_cache: bool
    verbose: bool


# In the order of symcheck_setting, and of symcheck_flag.
_SETTINGS = (
    "libs",
    "library",
    "variable",
    "host",
    "define",
    "prefix",
    "sysroot",
    "arch",
    "driver",
    "target",
    "profile",
    "accept",
    "timeout",
    "platform",
    "exclude",
    "imports",
    "baseline",
    "usage",
    "fail_on",
    "extra",
    "group",
    "requirements",
)
_FLAGS = ("strict", "no_link", "isolate", "copy_files", "this_process", "lazy", "probe", "load_images")
_BITS = {name: bit for bit, name in enumerate(_FLAGS)} | {"no_cache": 11, "verbose": 12, "try_": 14}
_FOR_PYTHON = 1 << 10
_SECONDS_TO_STOP = 0.5


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, (str, bytes, int, float, os.PathLike)) else list(value)


def _settings(options: dict[str, Any]) -> Iterator[tuple[int, bytes]]:
    if not any(options.get(name) for name in ("prefix", "sysroot", "target")):
        options["prefix"] = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    # One string is a search path as people write it; the items of a list are taken literally.
    if not isinstance(options.get("libs"), str):
        options["library"] = options.pop("libs", None)
    # A second driver would replace the first.
    options["driver"] = (
        ",".join(map(str, as_list(options.get("driver")))) if options.get("driver") else options.get("driver")
    )
    # An image is read as soon as it is named, so the platform must be known by then.
    for number, name in sorted(enumerate(_SETTINGS), key=lambda setting: setting[1] != "platform"):
        for value in as_list(options.get(name)):
            yield number, _native.encode(str(value) if isinstance(value, (int, float)) else value)


def _merged(options: Options) -> dict[str, Any]:
    unknown = sorted(options.keys() - Options.__optional_keys__)
    if unknown:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    merged: dict[str, Any] = {"isolate": True, **options}
    for name in ("target", "arch"):
        # Checking against none of them would pass whatever the module is.
        if merged.get(name) is not None:
            merged[name] = as_list(merged[name])
            if not merged[name]:
                raise ValueError(f"{name} is an empty list; leave it out to check for this machine")
    return merged


def _set_up(target: int | None, settings: Iterable[tuple[int, bytes]], options: dict[str, Any]) -> None:
    library = _native.library()
    flags = sum(1 << bit for name, bit in _BITS.items() if options.get(name))
    library.symcheck_target_set_flags(target, flags | _FOR_PYTHON)
    for number, value in settings:
        library.symcheck_target_add(target, number, value)


@contextlib.contextmanager
def open_target(options: Options) -> Iterator[int | None]:
    merged = _merged(options)
    target = _native.library().symcheck_target_new()
    try:
        _set_up(target, _settings(merged), merged)
        yield target
    finally:
        _native.library().symcheck_target_free(target)


def ask(options: Options, question: Callable[[int | None], int | None]) -> int | None:
    """The C report that question(target) gives. Ctrl-C ends the wait for it."""
    if threading.current_thread() is not threading.main_thread():
        with open_target(options) as target:
            return question(target)

    # Python runs signal handlers in its main thread, and never during a C call. So another one makes it.
    library, merged = _native.library(), _merged(options)
    settings = list(_settings(merged))
    target = library.symcheck_target_new()
    reports: list[int | None] = []
    done = threading.Event()

    def work() -> None:
        try:
            _set_up(target, settings, merged)
            reports.append(question(target))
        finally:
            done.set()

    worker = threading.Thread(target=work, name="symcheck", daemon=True)
    try:
        try:
            worker.start()
        except RuntimeError:  # no thread can start while Python exits
            work()
        done.wait()
    except BaseException:
        library.symcheck_target_interrupt(target)
        # A read from a dead file server may never return, and its target must then stay.
        if done.wait(_SECONDS_TO_STOP) and reports:
            library.symcheck_report_free(reports[0])
        raise
    finally:
        if done.is_set():
            library.symcheck_target_free(target)
    if worker.ident is not None:
        worker.join()
    return reports[0] if reports else None
