"""Shows the finding behind an exception that the loader caused and that nothing has caught."""

import os
import sys
import traceback
from collections.abc import Iterator

_LONGEST = 1 << 16


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        # Without `from`, an earlier failure that was handled need not be the cause; packages that replace
        # an ImportError with advice of their own raise one again.
        is_replacement = isinstance(error, (ImportError, OSError))
        error = error.__cause__ or (error.__context__ if is_replacement else None)


def _file_of(error: BaseException) -> str | None:
    """The library that the loader was asked for."""
    if isinstance(error, ImportError):
        return error.path if error.path and ".so" in os.path.basename(error.path) else None
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, OSError) and frames and frames[-1].f_globals.get("__name__") == "ctypes":
        name = frames[-1].f_locals.get("name")
        return os.fsdecode(name) if name and os.sep in os.fsdecode(name) else None
    return None


def _report_on(error: BaseException | None) -> str | None:
    path = next((path for path in map(_file_of, _chain(error)) if path and os.path.isfile(path)), None)
    if path is None:
        return None
    from .._commands import check
    from .._report import InputError
    from . import job_options, only

    try:
        report = check(path, **job_options())
    except InputError as refusal:
        return f"\nsymcheck: {str(refusal).strip()}\n"
    return f"\nsymcheck: {only(report, report.errors).text.rstrip()}\n" if report.errors else None


def explain(error: BaseException | None, ends_process: bool) -> None:
    """Under `symcheck run`, what ends a process is told once, after the job."""
    from .._hooks import note

    ranks = (os.environ.get(name, "") for name in ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"))
    rank = next(filter(str.isdigit, ranks), "")
    text = _report_on(error)
    if text and not (ends_process and note("T" + rank, text)):
        sys.stderr.write(text)
    elif ends_process and error is not None and not text:
        is_guards = any(kind.__module__.startswith("symcheck") for kind in type(error).__mro__)
        note(("F" if is_guards else "E") + rank, "".join(traceback.format_exception(error))[-_LONGEST:])
