"""What the guards share. Each guard is a module with `hooks(module)`, which lists what to wrap."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from .. import _native
from .._commands import check
from .._report import Error, Finding, InputError, Report, error_for
from .._target import Options

Function = Callable[..., Any]


class Hook(NamedTuple):
    owner: object
    name: str
    around: Function  # is called in its place, with the original in front of the arguments
    parameters: tuple[str, ...] = ()  # that the function must have


_patched: dict[str, list[tuple[Hook, Function, Function]]] = {}
_said: set[str] = set()


def say_once(topic: str, message: str) -> None:
    if topic in _said:
        return
    _said.add(topic)
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        # With -W error, the warning must not become the thing that breaks the program.
        print(message, file=sys.stderr)


@contextlib.contextmanager
def or_step_aside() -> Iterator[None]:
    """Only a finding may stop the job, never a fault of the guard."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Error) and not isinstance(error, InputError):
            raise
        say_once("aside", f"symcheck's guard steps aside: {type(error).__name__}: {error}")


def _wrapped(original: Function, around: Function) -> Function:
    return functools.wraps(original)(lambda *positional, **named: around(original, *positional, **named))


def attach(guard: str, module: ModuleType) -> None:
    with or_step_aside():
        _native.library()
        plan: list[tuple[Hook, Function, Function]] = []
        for hook in importlib.import_module(f"{__name__}.{guard}").hooks(module):
            original = getattr(hook.owner, hook.name)
            if not set(hook.parameters) <= inspect.signature(original).parameters.keys():
                raise LookupError(
                    f"it does not know this {module.__name__}: {hook.name} has other parameters"
                )
            plan.append((hook, original, _wrapped(original, hook.around)))
        for hook, _, guarded in plan:
            setattr(hook.owner, hook.name, guarded)
        _patched[guard] = plan


def detach(guard: str) -> None:
    for hook, original, guarded in _patched.pop(guard, ()):
        if vars(hook.owner).get(hook.name) is guarded:
            setattr(hook.owner, hook.name, original)


def _bound(function: Function, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    bound = _signature(function).bind(*positional, **named)
    bound.apply_defaults()
    return bound.arguments


_signature = functools.cache(inspect.signature)


def before(work: Callable[[dict[str, Any]], None]) -> Function:
    """First gives `work` the call's arguments, by name."""

    def around(original: Function, /, *positional: Any, **named: Any) -> Any:
        with or_step_aside():
            work(_bound(original, positional, named))
        return original(*positional, **named)

    return around


def on_failure(work: Callable[[dict[str, Any], Exception], None]) -> Function:
    """Costs nothing until the call raises. That goes on, unless `work` raises."""

    def around(original: Function, /, *positional: Any, **named: Any) -> Any:
        try:
            return original(*positional, **named)
        except Exception as failure:
            if not isinstance(failure, Error):
                with or_step_aside():
                    work(_bound(original, positional, named), failure)
            raise

    return around


def set_options(given: dict[str, str]) -> None:
    """They travel in the environment, so that they reach subprocesses. Raises InputError for a wrong one."""
    options: Any = given
    check(**options)
    os.environ.update({f"SYMCHECK_{name.upper()}": value for name, value in given.items()})


def job_options() -> Options:
    """For a check in this process, with the job's policy."""
    return Options(this_process=True, no_link=True, accept=os.environ.get("SYMCHECK_ACCEPT", "").splitlines())


def stated_machine() -> Options:
    stated: Any = {name: os.environ.get(f"SYMCHECK_{name.upper()}") for name in ("arch", "driver")}
    return Options(**{name: value for name, value in stated.items() if value})  # type: ignore[typeddict-item]


def only(report: Report, findings: Iterable[Finding]) -> Report:
    """The report without its other findings."""
    kept = tuple(findings)
    text = "\n".join(finding.text for finding in kept)
    return dataclasses.replace(report, findings=kept, text=text or report.text)


def stop(report: Report, *jit_errors: type[BaseException], like: BaseException | None = None) -> NoReturn:
    """Raises the report as an exception of the JIT's own types too, with the attributes of `like`."""
    error = error_for(report, jit_errors)
    vars(error).update({**vars(like or error), "message": str(error)})
    raise error from None
