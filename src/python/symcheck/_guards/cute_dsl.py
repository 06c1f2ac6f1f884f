"""CuTe DSL: symbols and device code at compile and load; the driver and the GPU before their first use."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .._commands import ModuleInput, check, resolves
from .._report import Error, Finding, Report
from .._target import Options, site_directories
from . import Function, Hook, before, job_options, only, or_step_aside, say_once, stated_machine, stop

_FATAL_FOR_DRIVER = {"driver-too-old", "driver-is-stub", "driver-mismatch", "driver-crashed"}
_SHORT_OF_REGISTERS = "call-after-register-release"
_FATBIN_MAGIC = b"\x50\xed\x55\xba"
# A slow cuInit is no fault, so only a driver that would have stopped the job anyway runs into this.
_PROBE_SECONDS = 600
_ROOMIEST_GPU = "sm_90"
_passed: set[object] = set()


def _part(name: str) -> ModuleType:
    return importlib.import_module(f"cutlass.base_dsl.{name}")


def _stop(report: Report, errors: Sequence[Finding]) -> NoReturn:
    common = _part("common")
    stop(only(report, errors), common.DSLRuntimeError, common.DSLCudaRuntimeError)


@functools.cache
def _sites() -> list[str]:
    """With the directory that holds this DSL, which may have come through PYTHONPATH."""
    above = Path(sys.modules["cutlass"].__file__ or "").parents
    own = [str(directory.parent) for directory in above if directory.name == "nvidia_cutlass_dsl"]
    return own + site_directories()


def _options(libraries: Sequence[str] = ()) -> Options:
    options = job_options() | Options(lazy=True, prefix=_sites())
    paths = [os.fspath(path) for path in libraries]
    if any(":" in path for path in paths):
        options["libs"] = paths
    elif paths:
        options["variable"] = f"CUTE_DSL_LIBS={':'.join(paths)}"
    return options


@functools.cache
def _machine_report() -> Report:
    """The probe runs in a process of its own, so a driver that would end this one is only a finding."""
    return check(**_options() | (stated_machine() or Options(probe=True, timeout=_PROBE_SECONDS)))


def _check_driver(_: object = None) -> None:
    report = _machine_report()
    for finding in report.findings:
        if finding.code == "known-issue" and finding.accepted is None:
            say_once("known issue", only(report, [finding]).text)
    errors = [finding for finding in report.errors if finding.code in _FATAL_FOR_DRIVER]
    if errors:
        _stop(report, errors)


def _machines() -> list[Options]:
    """One for each kind of GPU: a job may use any of them."""
    if stated_machine():
        return [stated_machine()]
    driver = _machine_report().data.get("driver", {})
    release = driver.get("version") or driver.get("cuda")
    return [Options(arch=arch, driver=release) for arch in {gpu["arch"] for gpu in driver.get("gpus", ())}]


def _device_errors(code: Sequence[ModuleInput], machine: Options) -> tuple[Report, list[Finding]]:
    report = check(*code, **_options() | machine)
    subjects = {module.path for module in report.modules}
    return report, [finding for finding in report.errors if finding.subject in subjects]


def _stop_on(fatal: str, code: Sequence[ModuleInput], machine: Options) -> None:
    report, errors = _device_errors(code, machine)
    if found := [finding for finding in errors if finding.code == fatal]:
        _stop(report, found)


def _check_for_launch(code: Sequence[ModuleInput]) -> None:
    _check_driver()
    verdicts = [_device_errors(code, machine) for machine in _machines()] if code else []
    if verdicts and all(errors for _, errors in verdicts):
        _stop(*verdicts[0])


def _check_for_compile(code: Sequence[ModuleInput]) -> None:
    """Without a stated machine, the code may be meant for export to another GPU."""
    if stated_machine():
        _check_for_launch(code)
    elif code and any(finding.code == _SHORT_OF_REGISTERS for finding in check(*code, **_options()).findings):
        # Later drivers have mended that, so this machine's decides. With none, it is only a warning.
        drivers = [Options(driver=machine["driver"]) for machine in _machines()]
        _stop_on(_SHORT_OF_REGISTERS, code, drivers[0] if drivers else Options())


def _check_link(report: Report) -> None:
    """The engine passes over a library that it cannot open, so only a fault of the module is fatal."""
    paths = {module.path for module in report.modules}
    unresolved = any(module.unresolved for module in report.modules)
    for finding in report.errors:
        of_module = finding.code == "dependency-not-found" and not paths.isdisjoint(finding.files)
        is_fatal = unresolved or finding.code in ("version-not-found", "package-mismatch")
        if of_module or (finding.subject in paths and is_fatal):
            _stop(report, report.errors)


def _contents(module: Any) -> tuple[str, list[str], list[tuple[str, bytes]]]:
    """A name for a lowered MLIR module, what it declares without defining, and its fatbins."""
    name, declared, fatbins = "the compiled module", [], []
    for view in module.body.operations:
        operation = view.operation
        if operation.name == "llvm.func":
            symbol = operation.attributes["sym_name"].value
            if not len(operation.regions[0].blocks):
                declared.append(symbol)
            elif symbol.startswith(("cutlass_", "__tvm_ffi_cutlass_")):
                name = symbol.removeprefix("__tvm_ffi_").partition("_Fake")[0][:80]
        elif operation.name == "llvm.mlir.global" and "value" in operation.attributes:
            data = getattr(operation.attributes["value"], "value_bytes", b"")
            if data.startswith(_FATBIN_MAGIC):
                fatbins.append(data)
    return name, declared, [(name, data) for data in fatbins]


def _check_runtime(libraries: Sequence[str], export: str) -> None:
    """A runtime from elsewhere may have every name, and be of a release that gives one another meaning."""
    if not _sites() or all(os.fspath(path).startswith(_sites()[0] + os.sep) for path in libraries):
        return
    report = check(**_options(libraries))
    errors = [finding for finding in report.errors if finding.cause_id == "runtime-does-not-fit-jit"]
    if errors and any(export in row.get("exports", ()) for row in report.data["findings"]):
        _stop(report, errors)


def _before_jit(arguments: dict[str, Any]) -> None:
    module, libraries = arguments["module"], tuple(arguments["shared_libs"])
    name, declared, code = _contents(module)
    key = (libraries, frozenset(declared))
    if declared and key not in _passed:
        options = _options(libraries)
        options.setdefault("variable", "CUTE_DSL_LIBS=")
        if resolves(declared, options):
            _check_runtime(libraries, "TVM FFI" if "cuda_dialect_init_library_once" in declared else "plain")
            _passed.add(key)
        else:
            # Declarations name more than the code needs, so a miss is confirmed on the true object.
            exporter = importlib.import_module("cutlass._mlir._mlir_libs._cutlass_ir")._aot_support
            data = exporter.export_module_to_bytes(module, format="o", opt_level=3, enable_pic=True)
            _check_link(check((name, bytes(data)), **options))
    _check_for_compile(code)


def _as_ptx(config: Any) -> bytes:
    """A kernel that fixes the launch's constants, which the check then holds against each GPU."""
    lines = [".version 8.0", ".target sm_50", ".address_size 64", ".entry launch()"]
    for directive, sizes in ((".reqntid", config.block), (".reqnctapercluster", config.cluster or ())):
        if sizes and all(isinstance(size, int) for size in sizes):
            lines.append(f"{directive} {', '.join(map(str, sizes))}")
    if isinstance(config.smem, int) and config.smem:
        lines.insert(lines.index(".entry launch()"), f".extern .shared .b8 memory[{config.smem}];")
    return "\n".join([*lines, "{", "ret;", "}", ""]).encode()


@functools.cache
def _check_limits(ptx: bytes) -> None:
    """Without a stated machine the code may be for export, so only what no GPU allows is refused."""
    machine = Options(arch=stated_machine().get("arch") or _ROOMIEST_GPU)
    _stop_on("launch-rejected", [("this launch", ptx)], machine)


def _with_limits(original: Function, /, config: Any) -> None:
    original(config)
    with or_step_aside():
        _check_limits(_as_ptx(config))


def _before_load(arguments: dict[str, Any]) -> None:
    path = arguments["file_path"]
    # The DSL's own errors for a path that is wrong say what they should.
    if not os.path.isfile(path):
        return
    vars(arguments["self"])["_symcheck_unjudged"] = path
    with contextlib.suppress(FileNotFoundError):
        libraries = arguments["self"].load_provider.dsl._get_dsl().get_shared_libs()
        _check_link(check(path, **_options(libraries)))


def _deferring(original: Function, /, self: Any, name: str) -> Any:
    """A cache takes any exception of load_module, or of a look-up, for a corrupt file, and deletes that.

    So what is wrong with the machine, and not with the file, waits for the first call.
    """
    function = original(self, name)
    try:
        with or_step_aside():
            path = vars(self).pop("_symcheck_unjudged", None)
            if path is not None:
                _check_for_launch([path])
    except Error as error:
        vars(self)["_symcheck_error"] = error
    found = vars(self).get("_symcheck_error")
    return function if found is None else _Refused(found)


class _Refused:
    """Stands for a function that cannot be launched here."""

    def __init__(self, error: Error) -> None:
        self._error = error

    def __call__(self, *positional: Any, **named: Any) -> NoReturn:
        raise self._error

    to = run_compiled_program = __call__


@functools.cache
def _unlaunched(kind: type) -> type:
    """The class of a compiled function until its first launch. It then gets its own back, so that later
    launches cost nothing."""

    def first(method: str) -> Function:
        def launch(self: Any, *positional: Any, **named: Any) -> Any:
            with or_step_aside():
                code = _contents(self.ir_module)[2] if self.ir_module is not None else []
                if code:
                    _check_for_launch(code)
            self.__class__ = kind
            return getattr(self, method)(*positional, **named)

        return launch

    methods = {name: first(name) for name in ("__call__", "to", "run_compiled_program")}
    return type(
        kind.__name__,
        (kind,),
        {"__slots__": (), "__module__": kind.__module__, "_awaits_launch": True, **methods},
    )


def _awaiting_launch(original: Function, /, self: Any, *positional: Any, **named: Any) -> None:
    original(self, *positional, **named)
    # A subclass's __init__ may have called its parent's.
    if not hasattr(self, "_awaits_launch"):
        with or_step_aside():
            kind: type = type(self)
            self.__class__ = _unlaunched(kind)


def _unwrapping(original: Function, /, *positional: Any, **named: Any) -> Any:
    """The DSL reports whatever its compiler raises as an internal compiler error."""
    try:
        return original(*positional, **named)
    except Exception as wrapped:
        cause: BaseException | None = wrapped
        while cause is not None and not isinstance(cause, Error):
            cause = cause.__context__
        if cause is None:
            raise
    raise cause from None


def hooks(dsl: ModuleType) -> Iterator[Hook]:
    version = str(getattr(dsl, "__version__", "4.0"))
    if not version.startswith("4."):
        raise LookupError(f"it does not know CuTe DSL {version}")
    _passed.clear()
    _check_limits.cache_clear()
    yield Hook(_part("compiler").Compiler, "jit", before(_before_jit), ("module", "shared_libs"))
    yield Hook(_part("dsl").BaseDSL, "compile_and_jit", _unwrapping)
    yield Hook(_part("dsl").BaseDSL.LaunchConfig, "__post_init__", _with_limits)
    compiled = _part("jit_executor").JitCompiledFunction
    for kind in (compiled, *compiled.__subclasses__()):
        if "__init__" in vars(kind):
            yield Hook(kind, "__init__", _awaiting_launch)
    helpers = _part("runtime.cuda")
    for name in (
        "initialize_cuda_context",
        "initialize_cuda_primary_context",
        "get_device",
        "get_current_device",
    ):
        if hasattr(helpers, name):
            yield Hook(helpers, name, before(_check_driver))
    # 4.3 has no loader of its own for exported modules.
    with contextlib.suppress(ModuleNotFoundError):
        loader = _part("export.external_binary_module").ExternalBinaryModule
        yield Hook(loader, "__init__", before(_before_load), ("file_path",))
        yield Hook(loader, "__getattr__", _deferring)
