"""From keyword arguments to a C target."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from ._native import StrPath, encode, library

Paths = StrPath | Iterable[StrPath]
Names = str | Iterable[str]


class _Settings(TypedDict, total=False):
    """In the order of symcheck_setting, which has SYMCHECK_LIBRARY as its second."""

    libs: Paths
    variable: Names
    host: Paths
    define: Names | Mapping[str, int]
    prefix: Paths
    sysroot: StrPath
    arch: Names
    driver: Names
    target: Paths
    profile: Paths
    accept: Paths
    timeout: int
    platform: str
    exclude: Names
    imports: Names
    baseline: Paths
    usage: Paths
    fail_on: Names
    extra: Names
    group: Names
    requirements: Paths


class Options(_Settings, total=False):
    """Where code must run. Each is the command's option of that name; docs/embedding.md lists them."""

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
    try_: bool


_SETTINGS = ("libs", "library", *list(_Settings.__annotations__)[1:])
# In the order of symcheck_flag.
_FLAGS = ("strict", "no_link", "isolate", "copy_files", "this_process", "lazy", "probe", "load_images")
_BITS = {name: bit for bit, name in enumerate(_FLAGS)} | {"no_cache": 11, "verbose": 12, "try_": 14}
_FOR_PYTHON = 1 << 10
_SECONDS_TO_STOP = 0.5


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, (str, bytes, int, float, os.PathLike)) else list(value)


def site_directories() -> list[str]:
    return [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]


def _prepare(given: Options) -> Callable[[int | None], None]:
    """Raises what is wrong with the options. The result puts them into a target, which may take long."""
    unknown = sorted(given.keys() - Options.__optional_keys__)
    if unknown:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    options: dict[str, Any] = {"isolate": True, **given}
    if not any(options.get(name) for name in ("prefix", "sysroot", "target")):
        options["prefix"] = site_directories()
    # One string is a search path as people write it; the items of a list are taken literally.
    if not isinstance(options.get("libs"), str):
        options["library"] = options.pop("libs", None)
    settings = []
    # An image is read as soon as it is named, so the platform must be known by then.
    for number, name in sorted(enumerate(_SETTINGS), key=lambda setting: setting[1] != "platform"):
        values = as_list(options.get(name))
        # Checking against none of them would pass whatever the module is.
        if name in ("target", "arch") and options.get(name) is not None and not values:
            raise ValueError(f"{name} is an empty list; leave it out to check for this machine")
        settings += [
            (number, encode(str(each) if isinstance(each, (int, float)) else each)) for each in values
        ]
    flags = sum(1 << bit for name, bit in _BITS.items() if options.get(name))

    def set_up(target: int | None) -> None:
        library().symcheck_target_set_flags(target, flags | _FOR_PYTHON)
        for number, value in settings:
            library().symcheck_target_add(target, number, value)

    return set_up


def ask_here(options: Options, question: Callable[..., int | None], *arguments: object) -> int | None:
    """What the C function question(target, *arguments) gives, on this thread."""
    set_up, target = _prepare(options), library().symcheck_target_new()
    try:
        set_up(target)
        return question(target, *arguments)
    finally:
        library().symcheck_target_free(target)


def ask(options: Options, question: Callable[..., int | None], *arguments: object) -> int | None:
    """The same for one that gives a report. Ctrl-C ends the wait for it."""
    if threading.current_thread() is not threading.main_thread():
        return ask_here(options, question, *arguments)

    # Python runs signal handlers in its main thread, and never during a C call. So another one makes it.
    set_up, target = _prepare(options), library().symcheck_target_new()
    reports: list[int | None] = []
    done = threading.Event()

    def work() -> None:
        try:
            set_up(target)
            reports.append(question(target, *arguments))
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
        library().symcheck_target_interrupt(target)
        # A read from a dead file server may never return, and its target must then stay.
        if done.wait(_SECONDS_TO_STOP) and reports:
            library().symcheck_report_free(reports[0])
        raise
    finally:
        if done.is_set():
            library().symcheck_target_free(target)
    if worker.ident is not None:
        worker.join()
    return reports[0] if reports else None
