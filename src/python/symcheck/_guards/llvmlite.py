"""llvmlite, and with it Numba. MCJIT leaves a missing function unlinked, and the call ends the process."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from .._commands import ModuleInput, check
from . import Function, Hook, before, job_options, on_failure, stop

# What each engine has been given and has not linked yet: IR modules, and paths of objects.
_pending: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
_IR, _OBJECT, _LIBRARY = 0, 2, 3


def _binding() -> Any:
    import llvmlite.binding  # type: ignore[import-not-found]

    return llvmlite.binding


def _values(module: Any) -> list[Any]:
    return [*module.functions, *module.global_variables]


def _object_of(module: Any) -> ModuleInput:
    machine = (
        _binding().Target.from_default_triple().create_target_machine(cpu=_binding().get_host_cpu_name())
    )
    return (module.name or "the module", machine.emit_object(module.clone()))


def _raise_for_missing(
    code: Iterable[ModuleInput], is_defined: Callable[[str], bool], undo: Function
) -> None:
    """The objects say what is really needed: code generation drops some declarations and adds calls."""
    objects, options = list(code), job_options()
    needs = {need.name for each in objects for need in check(each, **options).modules[0].unresolved}
    known = [name for name in needs if is_defined(name)]
    for each in objects if len(known) < len(needs) else ():
        report = check(each, **options | {"define": known})
        if any(finding.code == "unresolved-symbol" for finding in report.errors):
            undo(objects.index(each))
            stop(report)


def _before_link(arguments: dict[str, Any]) -> None:
    engine = arguments["self"]
    given = _pending.pop(engine, [])
    paths = [each for each in given if isinstance(each, str)]
    modules = [each for each in given if not isinstance(each, str) and each in engine._modules]
    names = [(value.name, value.is_declaration) for module in modules for value in _values(module)]
    defined = {name for name, is_declaration in names if not is_declaration}
    # A lookup links only the module that has the name; the others may yet be given what they lack.
    if "name" in arguments and arguments["name"] not in defined:
        _pending[engine] = given
        return

    def is_defined(name: str) -> bool:
        # The engine is asked last, and never for a pending module's name, which would make it link that.
        return (
            name in defined
            or name.startswith("llvm.")
            or bool(_binding().address_of_symbol(name) or engine.get_global_value_address(name))
        )

    def undo(index: int) -> None:
        # The engine would try the module again at its next link, and stay broken after that.
        if index < len(modules):
            engine.remove_module(modules.pop(index))
        _pending[engine] = modules

    if paths or not all(is_defined(name) for name, is_declaration in names if is_declaration):
        _raise_for_missing([*map(_object_of, modules), *paths], is_defined, undo)


def _noting(original: Function) -> Function:
    """For the methods whose last argument is what the engine is given."""

    def guarded(engine: Any, *positional: Any, **named: Any) -> Any:
        result = original(engine, *positional, **named)
        given = [*positional, *named.values()][-1]
        if isinstance(given, _binding().ModuleRef) or (isinstance(given, str) and os.path.isfile(given)):
            _pending.setdefault(engine, []).append(given)
        return result

    return guarded


def _if_pending(original: Function) -> Function:
    checking = before(_before_link)(original)
    return lambda engine, *rest, **named: (checking if engine in _pending else original)(
        engine, *rest, **named
    )


def _after_orc_failed(arguments: dict[str, Any], _: Exception) -> None:
    builder = vars(arguments["self"])
    entries, imports = builder["_JITLibraryBuilder__entries"], builder["_JITLibraryBuilder__imports"]
    # What assembly or an earlier JIT library defines cannot be seen from here.
    if any(kind not in (_IR, _OBJECT) and data for kind, data in entries):
        return
    objects = [
        _object_of(_binding().parse_assembly(data.decode()))
        if kind == _IR
        else (arguments["library_name"], data)
        for kind, data in entries
        if kind != _LIBRARY
    ]
    report = check(*objects, **job_options() | {"define": list(imports)})
    if any(finding.code == "unresolved-symbol" for finding in report.errors):
        stop(report)


def hooks(binding: ModuleType) -> Iterator[Hook]:
    for name in ("__init__", "add_module", "add_object_file"):
        yield Hook(binding.ExecutionEngine, name, _noting)
    for name in ("finalize_object", "get_function_address"):
        yield Hook(binding.ExecutionEngine, name, _if_pending)
    # A Numba that was imported before the guard has kept the engine's methods as they were.
    if "numba.core.codegen" in sys.modules and hasattr(sys.modules["numba.core.codegen"], "JitEngine"):
        yield Hook(
            sys.modules["numba.core.codegen"].JitEngine,
            "finalize_object",
            lambda _: lambda self: self._ee.finalize_object(),
        )
    if hasattr(binding, "JITLibraryBuilder"):
        yield Hook(binding.JITLibraryBuilder, "link", on_failure(_after_orc_failed), ("library_name",))
