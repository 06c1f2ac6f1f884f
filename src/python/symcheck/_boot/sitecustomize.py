"""`symcheck run` puts this directory on PYTHONPATH, so that every Python of a job turns the guards on."""

import os
import sys


def _start():  # type: () -> None
    """Python 2 reads this too."""
    whole_path, own = sys.path[:], sys.modules.pop(__name__)
    try:
        if sys.hexversion >= 0x030A0000:
            # The job's Python need not have symcheck installed, and must not gain the packages beside it.
            sys.path[:] = [os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))]
            __import__("symcheck")._hooks.start()
        elif not os.environ.get("SYMCHECK_SAID_UNGUARDED"):
            os.environ["SYMCHECK_SAID_UNGUARDED"] = "1"
            sys.stderr.write(
                "symcheck: " + sys.executable + " runs without guards, which need Python 3.10 or later\n"
            )
    finally:
        sys.path[:] = [path for path in whole_path if not path.endswith(os.path.join("symcheck", "_boot"))]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault(__name__, own)


_start()
