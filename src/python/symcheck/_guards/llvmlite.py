"""llvmlite, and with it Numba. MCJIT leaves a missing function unlinked, and the call ends the process."""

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


def _object_of(module: Any) -> ModuleInput:
    target = _binding().Target.from_default_triple()
    machine = target.create_target_machine(cpu=_binding().get_host_cpu_name())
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
    values = [value for module in modules for value in (*module.functions, *module.global_variables)]
    defined = {value.name for value in values if not value.is_declaration}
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

    if paths or not all(is_defined(value.name) for value in values if value.is_declaration):
        _raise_for_missing([*map(_object_of, modules), *paths], is_defined, undo)


def _noting(original: Function, /, engine: Any, *positional: Any, **named: Any) -> Any:
    """For the methods whose last argument is what the engine is given."""
    result = original(engine, *positional, **named)
    given = [*positional, *named.values()][-1]
    if isinstance(given, _binding().ModuleRef) or (isinstance(given, str) and os.path.isfile(given)):
        _pending.setdefault(engine, []).append(given)
    return result


def _if_pending(original: Function, /, engine: Any, *rest: Any, **named: Any) -> Any:
    if engine in _pending:
        return before(_before_link)(original, engine, *rest, **named)
    return original(engine, *rest, **named)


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
    if engine := getattr(sys.modules.get("numba.core.codegen"), "JitEngine", None):
        yield Hook(engine, "finalize_object", lambda _, self: self._ee.finalize_object())
    if hasattr(binding, "JITLibraryBuilder"):
        yield Hook(binding.JITLibraryBuilder, "link", on_failure(_after_orc_failed), ("library_name",))
