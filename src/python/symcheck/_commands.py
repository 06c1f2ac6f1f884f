"""The questions. Each returns a Report, and raises InputError where the command would exit with 2."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ._native import CDefinition, CModule, CRequest, StrPath, encode, library, string_list
from ._report import Report, take_report
from ._target import Names, Options, Paths, as_list, ask, ask_here

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

ModuleInput = StrPath | bytes | bytearray | memoryview | tuple[str, bytes]


def version() -> str:
    return str(library().symcheck_version().decode())


def _module(given: ModuleInput) -> CModule:
    if isinstance(given, (bytes, bytearray, memoryview)):
        given = ("the buffer", bytes(given))
    if isinstance(given, tuple):
        return CModule(encode(given[0]), given[1], len(given[1]))
    return CModule(encode(given), None, 0)


def _request(
    modules: tuple[ModuleInput, ...], options: Options, entry: Names, earlier: Loaded | Iterable[Loaded]
) -> CRequest:
    array = (CModule * len(modules))(*map(_module, modules))
    request = CRequest(ctypes.sizeof(CRequest), array, len(modules), string_list(as_list(entry)))
    # The names that come with an address move from the options into the request.
    given = options.get("define")
    if isinstance(given, Mapping):
        addresses = [CDefinition(encode(name), at) for name, at in given.items() if isinstance(at, int)]
        options["define"] = [name for name, at in given.items() if not isinstance(at, int)]
        request.definitions = (CDefinition * len(addresses))(*addresses)
        request.definition_count = len(addresses)
    handles = [each._open_handle() for each in ([earlier] if isinstance(earlier, Loaded) else earlier)]
    request.earlier = (ctypes.c_void_p * (len(handles) + 1))(*handles)
    return request


def check(
    *modules: ModuleInput,
    entry: Names = (),
    needs: Names = (),
    why: str | None = None,
    earlier: Loaded | Iterable[Loaded] = (),
    **options: Unpack[Options],
) -> Report:
    """Will these modules link, and launch? A module is a path, its bytes, or a (name, bytes) pair."""
    request = _request(modules, options, entry, earlier)
    request.needs = string_list(as_list(needs))
    request.why = encode(why) if why else None
    return take_report(ask(options, library().symcheck_check, ctypes.byref(request)))


def resolves(needs: Iterable[str], options: Options) -> bool:
    """check(needs=...).ok without the cost of a Report."""
    request = CRequest(ctypes.sizeof(CRequest), needs=string_list(needs))
    report = ask_here(options, library().symcheck_check, ctypes.byref(request))
    status = library().symcheck_report_status(report)
    library().symcheck_report_free(report)
    return bool(status == 0)


class Loaded:
    """Linked code. It stays in the process until close(), since addresses may outlive this object."""

    def __init__(self, handle: int | None, report: Report) -> None:
        self._handle = handle
        self.report = report

    def _open_handle(self) -> int:
        if self._handle is None:
            raise ValueError("the modules have been closed")
        return self._handle

    def lookup(self, name: str) -> int:
        """The address of a function or a variable, for ctypes."""
        address = library().symcheck_loaded_lookup(self._open_handle(), encode(name))
        if not address:
            raise KeyError(name)
        return int(address)

    def close(self) -> None:
        """Runs atexit handlers and finalizers, and releases the code."""
        handle, self._handle = self._handle, None
        library().symcheck_loaded_close(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(
    *modules: ModuleInput,
    entry: Names = (),
    earlier: Loaded | Iterable[Loaded] = (),
    **options: Unpack[Options],
) -> Loaded:
    """Checks, links and initialises the modules. Raises an Error unless the report is ok.

    They link against the addresses in define={"name": address}, then the `earlier` loads, then libraries.
    """
    request, raw_report = _request(modules, options, entry, earlier), ctypes.c_void_p()
    handle = ask_here(options, library().symcheck_load, ctypes.byref(request), ctypes.byref(raw_report))
    report = take_report(raw_report.value)
    report.raise_for_errors()
    return Loaded(handle, report)


def scan(*paths: StrPath, **options: Unpack[Options]) -> Report:
    """Every module under the directories, in the wheels, or in a saved container image."""
    return take_report(ask(options, library().symcheck_scan, string_list(paths), None, None))


def supports(*paths: StrPath, **options: Unpack[Options]) -> Report:
    """The GPUs and drivers on which a scan of the paths passes, in data["support"]."""
    return take_report(ask(options, library().symcheck_supports, string_list(paths)))


def _probing(options: Options) -> Options:
    if not any(options.get(name) for name in ("driver", "sysroot", "target")):
        options.setdefault("probe", True)
    return options


def fix(environment: StrPath | None = None, **options: Unpack[Options]) -> Report:
    """One install that makes the environment pass, in data["command"]. It is tried on a copy, and not run."""
    if environment is not None:
        options["prefix"] = environment
    return take_report(ask(_probing(options), library().symcheck_fix, None, None))


def doctor(*, pid: int = 0, **options: Unpack[Options]) -> Report:
    """Is the installed stack sound? With a pid: what has that process mapped?"""
    return take_report(ask(_probing(options), library().symcheck_doctor, ctypes.c_long(pid)))


def snapshot(path: StrPath, *, also: Paths = (), **options: Unpack[Options]) -> Report:
    """Saves a snapshot of the target to a file. It also records the shared objects in `also`."""
    file, more = encode(path), string_list(as_list(also))
    return take_report(ask(_probing(options), library().symcheck_snapshot, file, more))


def diff(a: StrPath, b: StrPath | None = None, **options: Unpack[Options]) -> Report:
    """How two snapshots differ, or the machines of a directory of them, or two JSON reports."""
    paths = encode(a), None if b is None else encode(b)
    return take_report(ask(options, library().symcheck_diff_for, *paths))


def explain(log: str | bytes) -> Report:
    """The first real failure in the text of a log."""
    raw = log.encode(errors="replace") if isinstance(log, str) else log
    return take_report(library().symcheck_explain(raw, len(raw)))


def explain_logs(*paths: StrPath, **options: Unpack[Options]) -> Report:
    """The same for the log files of one job's processes."""
    return take_report(ask(options, library().symcheck_explain_logs, string_list(paths)))
