"""The static libraries of the system. As a program, it holds the check of each against its load."""

import collections
import re
import tempfile
from pathlib import Path

from lab import LOAD_AND_CALL, Lab, system_library

DIRECTORY = Path(system_library("libc.a")).resolve().parent


def archives():
    """Those that have members, each once."""
    found = {path.resolve() for path in DIRECTORY.glob("*.a")}
    return sorted(path for path in found if path.stat().st_size > 8 and path.open("rb").read(7) == b"!<arch>")


def dependencies(lab, archive):
    """What its shared library is linked with, beyond libc."""
    shared = archive.with_suffix(".so")
    names = re.findall(r"NEEDED.*\[(.*)\]", lab.run("readelf", "-d", shared).stdout)
    return [
        DIRECTORY / name
        for name in names
        if (DIRECTORY / name).exists() and not re.match("libc.so|ld-", name)
    ]


def merged(lab, archive):
    """None if the linker cannot make one object of it."""
    path = lab / f"{archive.stem}.o"
    return None if lab.run("ld", "-r", "--whole-archive", archive, "-o", path).returncode else path


def verdicts(lab, module, libraries):
    """The cause with which the check fails, or None; and whether the module loads."""
    libs = ":".join(map(str, libraries))
    errors = lab.ask(module, *["-L", libs] * bool(libs)).errors
    loaded = lab.run(LOAD_AND_CALL, libs, module, ENTRY="")
    assert loaded.returncode in (0, 255), (module, loaded.returncode, loaded.stderr)
    return errors[0]["cause_id"] if errors else None, loaded.returncode == 0


def main():
    counts = collections.Counter(disagreements=0)
    for archive in archives():
        with tempfile.TemporaryDirectory() as directory:
            lab = Lab(directory)
            for form, module in (("archive", archive), ("merged", merged(lab, archive))):
                if module:
                    cause, loads = verdicts(lab, module, dependencies(lab, archive))
                    counts[f"{form}: {cause or 'passes'}"] += 1
                    counts["disagreements"] += loads == bool(cause)
                    if cause or not loads:
                        print(archive.name, form, cause, "loads" if loads else "does not load", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}")
    return counts["disagreements"] != 0


if __name__ == "__main__":
    raise SystemExit(main())
