"""Reports as plain objects, and the errors that carry them."""

from __future__ import annotations

import functools
import json
import types
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from . import _native


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    subject: str
    message: str
    fix: str
    cause: str | None = None
    symbols: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    machines: tuple[str, ...] = ()
    checked: str | None = None
    accepted: str | None = None
    cause_id: str | None = None
    files: tuple[str, ...] = ()
    package: str | None = None
    load_path: tuple[str, ...] = ()
    text: str = field(default="", repr=False, compare=False)
    evidence: str = "read"


@dataclass(frozen=True)
class Trial:
    name: str
    ok: bool
    on_gpu: bool = False


@dataclass(frozen=True)
class Need:
    name: str
    version: str | None = None
    demangled: str | None = None
    provider: str | None = None
    fails: str | None = None


@dataclass(frozen=True)
class Searched:
    path: str
    origin: str
    status: str


@dataclass(frozen=True)
class Module:
    path: str
    kind: str
    unresolved: tuple[Need, ...]
    resolved: tuple[Need, ...]
    images: tuple[dict[str, Any], ...] = ()
    link: str | None = None


@dataclass(frozen=True)
class Report:
    """What a question found. `data` is the whole JSON object, and `text` what the command prints."""

    ok: bool
    findings: tuple[Finding, ...]
    modules: tuple[Module, ...]
    searched: tuple[Searched, ...]
    text: str = field(repr=False)
    data: dict[str, Any] = field(repr=False)
    trials: tuple[Trial, ...] = ()

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The findings of severity error that no policy accepts."""
        return tuple(each for each in self.findings if each.severity == "error" and each.accepted is None)

    def raise_for_errors(self) -> None:
        if not self.ok:
            raise error_for(self)


class Error(RuntimeError):
    """A report that failed."""

    def __init__(self, report: Report) -> None:
        # Not super(): a guard's error may also be of a JIT's types, which take other arguments.
        RuntimeError.__init__(self, report.text.rstrip())
        self.report = report
        self.findings = report.findings

    def __reduce__(self) -> tuple[type[Error], tuple[Report], dict[str, Any]]:
        return type(self), (self.report,), self.__dict__


class UnresolvedSymbolsError(Error):
    """Modules need `symbols`, which none of the `searched` paths defines."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        own = {need.name for module in report.modules for need in module.unresolved}
        others = {name for each in report.errors if each.code == "unresolved-symbol" for name in each.symbols}
        self.symbols = sorted(own | {name.partition("@")[0] for name in others})
        self.searched = [entry.path for entry in report.searched]


class DriverError(Error):
    """The driver is too old, a stub, or not working."""


class InputError(Error):
    """Wrong usage, or input that cannot be read: the question has no answer."""


@functools.cache
def _also(kind: type, others: tuple[type, ...]) -> type[Error]:
    members = {
        "__module__": "symcheck",
        "__str__": RuntimeError.__str__,
        "__reduce__": lambda self: (error_for, (self.report, others), self.__dict__),
        # Without this, CuTe DSL shows errors of its own types without their traceback.
        "_dsl_env_manager": types.SimpleNamespace(show_stacktrace=True),
    }
    return type(kind.__name__, (kind, *others), members)


def error_for(report: Report, also: tuple[type[BaseException], ...] = ()) -> Error:
    """The error of a failed report. Code that catches one of the types in `also` catches it too."""
    codes = [finding.code for finding in report.errors]
    kind: type = Error
    if "unresolved-symbol" in codes:
        kind = UnresolvedSymbolsError
    elif any(code.startswith("driver-") for code in codes):
        kind = DriverError
    others: tuple[type, ...] = tuple(other for other in also if not issubclass(kind, other))
    error: Error = (_also(kind, others) if others else kind)(report)
    return error


for _public in (Error, *Error.__subclasses__(), Report, Finding, Module, Need, Searched, Trial):
    _public.__module__ = "symcheck"

_Row = TypeVar("_Row", Finding, Need, Searched, Module, Trial)


def _rows(kind: type[_Row], rows: list[dict[str, Any]]) -> tuple[_Row, ...]:
    names = {each.name for each in fields(kind)}

    def convert(key: str, value: Any) -> Any:
        if key in ("resolved", "unresolved"):
            return _rows(Need, value)
        return tuple(value) if isinstance(value, list) else value

    return tuple(kind(**{key: convert(key, row[key]) for key in row.keys() & names}) for row in rows)


def take_report(handle: int | None) -> Report:
    """Copies a C report and frees it."""
    library = _native.library()
    try:
        text = library.symcheck_report_render(handle, _native.TEXT).decode()
        data = json.loads(library.symcheck_report_render(handle, _native.JSON))
        status = library.symcheck_report_status(handle)
    finally:
        library.symcheck_report_free(handle)
    findings, modules = _rows(Finding, data["findings"]), _rows(Module, data["modules"])
    searched, trials = _rows(Searched, data["searched"]), _rows(Trial, data.get("trials", []))
    report = Report(data["ok"], findings, modules, searched, text, data, trials)
    if status == _native.BAD_INPUT:
        raise InputError(report)
    return report
