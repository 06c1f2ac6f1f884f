"""The guard: makes CuTe DSL raise the real error, before its executor looks up an entry function."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from . import _native
from ._commands import check, resolves
from ._report import DriverError, Error, InputError, Report
from ._target import Options

__all__ = ["install", "uninstall"]

_DSL = "cutlass"
_VARIABLE = "CUTE_DSL_LIBS"
_FATAL_FOR_DRIVER = {"driver-too-old", "driver-is-stub", "driver-mismatch", "driver-crashed"}
# A slow cuInit is no fault, so only a driver that would have stopped the job anyway runs into this.
_PROBE_SECONDS = 600

Function = Callable[..., Any]

_lock = threading.RLock()
_patched: list[tuple[object, str, Function, Function]] = []
_passed: set[object] = set()
_warned: set[str] = set()


def _warn_once(reason: str) -> None:
    if _warned:
        return
    _warned.add(reason)
    message = f"symcheck's guard steps aside: {reason}"
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        # With -W error, the warning must not become the thing that breaks the program.
        print(message, file=sys.stderr)


def _engine_options(libraries: Sequence[str]) -> Options:
    paths = [os.fspath(path) for path in libraries]
    options = Options(this_process=True, lazy=True, no_link=True)
    if any(":" in path for path in paths):
        options["libs"] = paths
    else:
        options["variable"] = f"{_VARIABLE}={':'.join(paths)}"
    return options


def _raise_if_unlinkable(report: Report) -> None:
    """The engine passes over a library that it cannot open, so only a fault of the module is fatal."""
    paths = {module.path for module in report.modules}
    unresolved = any(module.unresolved for module in report.modules)
    for finding in report.errors:
        of_module = finding.code == "dependency-not-found" and any(path in finding.message for path in paths)
        if of_module or (finding.subject in paths and (unresolved or finding.code == "version-not-found")):
            report.raise_for_errors()


def _symbols_of(module: Any) -> tuple[list[str], str]:
    """What a lowered MLIR module declares without defining, and a name for it."""
    declared, name = [], "the compiled module"
    for view in module.body.operations:
        operation = view.operation
        if operation.name != "llvm.func":
            continue
        symbol = operation.attributes["sym_name"].value
        if not len(operation.regions[0].blocks):
            declared.append(symbol)
        elif symbol.startswith(("cutlass_", "__tvm_ffi_cutlass_")):
            name = symbol.removeprefix("__tvm_ffi_").partition("_Fake")[0][:80]
    return declared, name


def _before_jit(arguments: dict[str, Any]) -> None:
    module, libraries = arguments["module"], tuple(arguments["shared_libs"])
    declared, name = _symbols_of(module)
    key = (libraries, frozenset(declared))
    if key in _passed or not declared:
        return
    options = _engine_options(libraries)
    if resolves(declared, options):
        _passed.add(key)
        return
    # Declarations name more than the code needs, so a miss is confirmed on the true object.
    exporter = importlib.import_module("cutlass._mlir._mlir_libs._cutlass_ir")._aot_support
    code = exporter.export_module_to_bytes(module, format="o", opt_level=3, enable_pic=True)
    _raise_if_unlinkable(check((name, bytes(code)), **options))


def _before_load(arguments: dict[str, Any]) -> None:
    path = arguments["file_path"]
    # The DSL's own errors for a path that is wrong say what they should.
    if os.path.isfile(path):
        with contextlib.suppress(FileNotFoundError):
            libraries = arguments["self"].load_provider.dsl._get_dsl().get_shared_libs()
            _raise_if_unlinkable(check(path, **_engine_options(libraries)))


def _before_context(_: dict[str, Any]) -> None:
    if "driver" in _passed:
        return
    report = check(probe=True, this_process=True, lazy=True, timeout=_PROBE_SECONDS)
    if any(finding.code in _FATAL_FOR_DRIVER for finding in report.errors):
        raise DriverError(report)
    _passed.add("driver")


def _checking(before: Callable[[dict[str, Any]], None], original: Function) -> Function:
    signature = inspect.signature(original)

    def guarded(*positional: Any, **named: Any) -> Any:
        try:
            bound = signature.bind(*positional, **named)
            bound.apply_defaults()
            before(bound.arguments)
        except Exception as error:
            if isinstance(error, Error) and not isinstance(error, InputError):
                raise
            _warn_once(f"its check failed ({type(error).__name__}: {error})")
        return original(*positional, **named)

    return guarded


def _unwrapping(original: Function) -> Function:
    """The DSL reports whatever its compiler raises as an internal compiler error."""

    def guarded(*positional: Any, **named: Any) -> Any:
        try:
            return original(*positional, **named)
        except Exception as wrapped:
            cause = wrapped.__context__
            while cause is not None and not isinstance(cause, Error):
                cause = cause.__context__
            if cause is None:
                raise
        raise cause from None

    return guarded


def _hook_points() -> Iterator[tuple[object, str, set[str], Callable[[Function], Function]]]:
    """Each owner and attribute, with the parameters that it must have and its wrapper."""

    def part(name: str) -> ModuleType:
        return importlib.import_module(f"{_DSL}.base_dsl.{name}")

    yield (
        part("compiler").Compiler,
        "jit",
        {"module", "shared_libs"},
        functools.partial(_checking, _before_jit),
    )
    yield part("dsl").BaseDSL, "compile_and_jit", set(), _unwrapping
    yield (
        part("runtime.cuda"),
        "initialize_cuda_context",
        set(),
        functools.partial(_checking, _before_context),
    )
    # 4.3 has no loader of its own for exported modules.
    with contextlib.suppress(ModuleNotFoundError):
        loader = part("export.external_binary_module").ExternalBinaryModule
        yield loader, "__init__", {"file_path"}, functools.partial(_checking, _before_load)


def _patch(dsl: ModuleType) -> None:
    try:
        version = str(getattr(dsl, "__version__", "4.0"))
        if not version.startswith("4."):
            raise LookupError(f"release {version}")
        plan = []
        for owner, name, parameters, wrap in _hook_points():
            original = getattr(owner, name)
            if not parameters <= inspect.signature(original).parameters.keys():
                raise LookupError(f"{name} has other parameters")
            plan.append((owner, name, original, functools.wraps(original)(wrap(original))))
        _native.library()
    except Exception as error:
        _warn_once(f"it does not know this CuTe DSL ({error})")
        return
    for owner, name, _, guarded in plan:
        setattr(owner, name, guarded)
    _patched.extend(plan)


class _AfterImport(importlib.abc.MetaPathFinder):
    """Patches the DSL once the program itself has imported it."""

    searching = False

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != _DSL or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        # Only this kind of loader belongs to one module alone.
        if spec is not None and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                with _lock:
                    if self in sys.meta_path and not _patched:
                        _patch(module)

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec


_after_import = _AfterImport()


def install() -> None:
    """Turns the guard on. It neither imports the DSL nor initialises CUDA."""
    with _lock:
        if _after_import in sys.meta_path:
            return
        sys.meta_path.insert(0, _after_import)
        if _DSL in sys.modules:
            _patch(sys.modules[_DSL])


def uninstall() -> None:
    """Puts the DSL back as it was."""
    with _lock:
        if _after_import in sys.meta_path:
            sys.meta_path.remove(_after_import)
        for owner, name, original, guarded in _patched:
            if vars(owner).get(name) is guarded:
                setattr(owner, name, original)
        _patched.clear()
        _passed.clear()
